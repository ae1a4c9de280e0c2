/* MPI 3.1 for C and C++, and Elastic MPI.
 *
 * Every number here is compiled into modules, and so never changes. A handle has its kind in its top
 * byte; every null handle is 0. Fortran's constants are read from the definitions here, and
 * <__rove_mpi_calls.h> is written from a description of the calls: see guest-sdk/toolchain/src/mpi. */
#ifndef ROVE_MPI_H
#define ROVE_MPI_H

#include <stddef.h>
#include <stdint.h>

#define MPI_VERSION 3
#define MPI_SUBVERSION 1
#define ROVE_MPI 1

typedef int MPI_Comm;
typedef int MPI_Group;
typedef int MPI_Datatype;
typedef int MPI_Op;
typedef int MPI_Request;
typedef int MPI_Message;
typedef int MPI_Errhandler;
typedef int MPI_Info;
typedef int MPI_Win;
typedef int MPI_File;
typedef int MPI_Fint;
typedef intptr_t MPI_Aint;
typedef long long MPI_Offset;
typedef long long MPI_Count;

typedef struct MPI_Status {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int __cancelled;
    size_t __bytes;
} MPI_Status;

/* A status of Fortran's, as `use mpi_f08` has it, and as an array of integers. */
typedef struct MPI_F08_status {
    MPI_Fint MPI_SOURCE;
    MPI_Fint MPI_TAG;
    MPI_Fint MPI_ERROR;
    MPI_Fint __rest[3];
} MPI_F08_status;
#define MPI_F_STATUS_SIZE 6
#define MPI_F_SOURCE 0
#define MPI_F_TAG 1
#define MPI_F_ERROR 2

#define MPI_COMM_NULL ((MPI_Comm)0)
#define MPI_COMM_WORLD ((MPI_Comm)0x01000000)
#define MPI_COMM_SELF ((MPI_Comm)0x01000001)

#define MPI_GROUP_NULL ((MPI_Group)0)
#define MPI_GROUP_EMPTY ((MPI_Group)0x02000000)

#define MPI_DATATYPE_NULL ((MPI_Datatype)0)
#define MPI_CHAR ((MPI_Datatype)0x03000000)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x03000001)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x03000002)
#define MPI_BYTE ((MPI_Datatype)0x03000003)
#define MPI_WCHAR ((MPI_Datatype)0x03000004)
#define MPI_SHORT ((MPI_Datatype)0x03000005)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x03000006)
#define MPI_INT ((MPI_Datatype)0x03000007)
#define MPI_UNSIGNED ((MPI_Datatype)0x03000008)
#define MPI_LONG ((MPI_Datatype)0x03000009)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x0300000a)
#define MPI_LONG_LONG_INT ((MPI_Datatype)0x0300000b)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x0300000c)
#define MPI_FLOAT ((MPI_Datatype)0x0300000d)
#define MPI_DOUBLE ((MPI_Datatype)0x0300000e)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x0300000f)
#define MPI_C_BOOL ((MPI_Datatype)0x03000010)
#define MPI_INT8_T ((MPI_Datatype)0x03000011)
#define MPI_INT16_T ((MPI_Datatype)0x03000012)
#define MPI_INT32_T ((MPI_Datatype)0x03000013)
#define MPI_INT64_T ((MPI_Datatype)0x03000014)
#define MPI_UINT8_T ((MPI_Datatype)0x03000015)
#define MPI_UINT16_T ((MPI_Datatype)0x03000016)
#define MPI_UINT32_T ((MPI_Datatype)0x03000017)
#define MPI_UINT64_T ((MPI_Datatype)0x03000018)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)0x03000019)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x0300001a)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x0300001b)
#define MPI_AINT ((MPI_Datatype)0x0300001c)
#define MPI_OFFSET ((MPI_Datatype)0x0300001d)
#define MPI_COUNT ((MPI_Datatype)0x0300001e)
#define MPI_PACKED ((MPI_Datatype)0x0300001f)
#define MPI_FLOAT_INT ((MPI_Datatype)0x03000020)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x03000021)
#define MPI_LONG_INT ((MPI_Datatype)0x03000022)
#define MPI_2INT ((MPI_Datatype)0x03000023)
#define MPI_SHORT_INT ((MPI_Datatype)0x03000024)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x03000025)
#define MPI_CXX_BOOL ((MPI_Datatype)0x03000026)
#define MPI_CXX_FLOAT_COMPLEX ((MPI_Datatype)0x03000027)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x03000028)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x03000029)
#define MPI_INTEGER ((MPI_Datatype)0x0300002a)
#define MPI_REAL ((MPI_Datatype)0x0300002b)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x0300002c)
#define MPI_COMPLEX ((MPI_Datatype)0x0300002d)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x0300002e)
#define MPI_LOGICAL ((MPI_Datatype)0x0300002f)
#define MPI_CHARACTER ((MPI_Datatype)0x03000030)
#define MPI_INTEGER1 ((MPI_Datatype)0x03000031)
#define MPI_INTEGER2 ((MPI_Datatype)0x03000032)
#define MPI_INTEGER4 ((MPI_Datatype)0x03000033)
#define MPI_INTEGER8 ((MPI_Datatype)0x03000034)
#define MPI_INTEGER16 ((MPI_Datatype)0x03000035)
#define MPI_REAL4 ((MPI_Datatype)0x03000036)
#define MPI_REAL8 ((MPI_Datatype)0x03000037)
#define MPI_REAL16 ((MPI_Datatype)0x03000038)
#define MPI_COMPLEX8 ((MPI_Datatype)0x03000039)
#define MPI_COMPLEX16 ((MPI_Datatype)0x0300003a)
#define MPI_COMPLEX32 ((MPI_Datatype)0x0300003b)
#define MPI_LOGICAL1 ((MPI_Datatype)0x0300003c)
#define MPI_LOGICAL2 ((MPI_Datatype)0x0300003d)
#define MPI_LOGICAL4 ((MPI_Datatype)0x0300003e)
#define MPI_LOGICAL8 ((MPI_Datatype)0x0300003f)
#define MPI_2INTEGER ((MPI_Datatype)0x03000040)
#define MPI_2REAL ((MPI_Datatype)0x03000041)
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x03000042)
#define MPI_LB ((MPI_Datatype)0x03000043)
#define MPI_UB ((MPI_Datatype)0x03000044)
#define MPI_LONG_LONG MPI_LONG_LONG_INT
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX

#define MPI_OP_NULL ((MPI_Op)0)
#define MPI_MAX ((MPI_Op)0x04000000)
#define MPI_MIN ((MPI_Op)0x04000001)
#define MPI_SUM ((MPI_Op)0x04000002)
#define MPI_PROD ((MPI_Op)0x04000003)
#define MPI_LAND ((MPI_Op)0x04000004)
#define MPI_BAND ((MPI_Op)0x04000005)
#define MPI_LOR ((MPI_Op)0x04000006)
#define MPI_BOR ((MPI_Op)0x04000007)
#define MPI_LXOR ((MPI_Op)0x04000008)
#define MPI_BXOR ((MPI_Op)0x04000009)
#define MPI_MAXLOC ((MPI_Op)0x0400000a)
#define MPI_MINLOC ((MPI_Op)0x0400000b)
#define MPI_REPLACE ((MPI_Op)0x0400000c)
#define MPI_NO_OP ((MPI_Op)0x0400000d)

#define MPI_REQUEST_NULL ((MPI_Request)0)
#define MPI_MESSAGE_NULL ((MPI_Message)0)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x06000000)
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x07000000)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x07000001)
#define MPI_INFO_NULL ((MPI_Info)0)
#define MPI_INFO_ENV ((MPI_Info)0x08000000)
#define MPI_WIN_NULL ((MPI_Win)0)
#define MPI_FILE_NULL ((MPI_File)0)

#define MPI_BOTTOM ((void *)0)
#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((MPI_Status *)0)
#define MPI_STATUSES_IGNORE ((MPI_Status *)0)
#define MPI_UNWEIGHTED ((int *)-4)
#define MPI_WEIGHTS_EMPTY ((int *)-8)
#define MPI_ERRCODES_IGNORE ((int *)0)
#define MPI_ARGV_NULL ((char **)0)
#define MPI_ARGVS_NULL ((char ***)0)

#define MPI_ANY_SOURCE (-1)
#define MPI_PROC_NULL (-2)
#define MPI_ROOT (-3)
#define MPI_ANY_TAG (-1)
#define MPI_UNDEFINED (-32766)
#define MPI_BSEND_OVERHEAD 32

#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_LIBRARY_VERSION_STRING 256
#define MPI_MAX_ERROR_STRING 256
#define MPI_MAX_OBJECT_NAME 128
#define MPI_MAX_INFO_KEY 255
#define MPI_MAX_INFO_VAL 1024
#define MPI_MAX_PORT_NAME 256
#define MPI_MAX_DATAREP_STRING 128

#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_REQUEST 7
#define MPI_ERR_ROOT 8
#define MPI_ERR_GROUP 9
#define MPI_ERR_OP 10
#define MPI_ERR_TOPOLOGY 11
#define MPI_ERR_DIMS 12
#define MPI_ERR_ARG 13
#define MPI_ERR_UNKNOWN 14
#define MPI_ERR_TRUNCATE 15
#define MPI_ERR_OTHER 16
#define MPI_ERR_INTERN 17
#define MPI_ERR_IN_STATUS 18
#define MPI_ERR_PENDING 19
#define MPI_ERR_KEYVAL 20
#define MPI_ERR_NO_MEM 21
#define MPI_ERR_BASE 22
#define MPI_ERR_INFO_KEY 23
#define MPI_ERR_INFO_VALUE 24
#define MPI_ERR_INFO_NOKEY 25
#define MPI_ERR_INFO 26
#define MPI_ERR_WIN 27
#define MPI_ERR_SIZE 28
#define MPI_ERR_DISP 29
#define MPI_ERR_LOCKTYPE 30
#define MPI_ERR_ASSERT 31
#define MPI_ERR_RMA_CONFLICT 32
#define MPI_ERR_RMA_SYNC 33
#define MPI_ERR_RMA_RANGE 34
#define MPI_ERR_RMA_ATTACH 35
#define MPI_ERR_RMA_SHARED 36
#define MPI_ERR_RMA_FLAVOR 37
#define MPI_ERR_UNSUPPORTED_DATAREP 38
#define MPI_ERR_UNSUPPORTED_OPERATION 39
#define MPI_ERR_SPAWN 40
#define MPI_ERR_PORT 41
#define MPI_ERR_SERVICE 42
#define MPI_ERR_NAME 43
#define MPI_ERR_FILE 44
#define MPI_ERR_NOT_SAME 45
#define MPI_ERR_AMODE 46
#define MPI_ERR_NO_SUCH_FILE 47
#define MPI_ERR_FILE_EXISTS 48
#define MPI_ERR_BAD_FILE 49
#define MPI_ERR_ACCESS 50
#define MPI_ERR_NO_SPACE 51
#define MPI_ERR_QUOTA 52
#define MPI_ERR_READ_ONLY 53
#define MPI_ERR_FILE_IN_USE 54
#define MPI_ERR_DUP_DATAREP 55
#define MPI_ERR_CONVERSION 56
#define MPI_ERR_IO 57
#define MPI_ERR_LASTCODE 58

#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE 3
#define MPI_IDENT 0
#define MPI_CONGRUENT 1
#define MPI_SIMILAR 2
#define MPI_UNEQUAL 3
#define MPI_CART 1
#define MPI_GRAPH 2
#define MPI_DIST_GRAPH 3
#define MPI_COMM_TYPE_SHARED 1

#define MPI_COMBINER_NAMED 0
#define MPI_COMBINER_DUP 1
#define MPI_COMBINER_CONTIGUOUS 2
#define MPI_COMBINER_VECTOR 3
#define MPI_COMBINER_HVECTOR 4
#define MPI_COMBINER_INDEXED 5
#define MPI_COMBINER_HINDEXED 6
#define MPI_COMBINER_INDEXED_BLOCK 7
#define MPI_COMBINER_HINDEXED_BLOCK 8
#define MPI_COMBINER_STRUCT 9
#define MPI_COMBINER_SUBARRAY 10
#define MPI_COMBINER_DARRAY 11
#define MPI_COMBINER_RESIZED 12
#define MPI_COMBINER_F90_REAL 13
#define MPI_COMBINER_F90_COMPLEX 14
#define MPI_COMBINER_F90_INTEGER 15
/* MPI 2 had these. No datatype has them. */
#define MPI_COMBINER_HVECTOR_INTEGER 16
#define MPI_COMBINER_HINDEXED_INTEGER 17
#define MPI_COMBINER_STRUCT_INTEGER 18
#define MPI_ORDER_C 0
#define MPI_ORDER_FORTRAN 1
#define MPI_DISTRIBUTE_BLOCK 0
#define MPI_DISTRIBUTE_CYCLIC 1
#define MPI_DISTRIBUTE_NONE 2
#define MPI_DISTRIBUTE_DFLT_DARG (-1)
#define MPI_TYPECLASS_INTEGER 1
#define MPI_TYPECLASS_REAL 2
#define MPI_TYPECLASS_COMPLEX 3

#define MPI_KEYVAL_INVALID 0
#define MPI_TAG_UB 1
#define MPI_HOST 2
#define MPI_IO 3
#define MPI_WTIME_IS_GLOBAL 4
#define MPI_UNIVERSE_SIZE 5
#define MPI_APPNUM 6
#define MPI_LASTUSEDCODE 7
#define MPI_WIN_BASE 8
#define MPI_WIN_SIZE 9
#define MPI_WIN_DISP_UNIT 10
#define MPI_WIN_CREATE_FLAVOR 11
#define MPI_WIN_MODEL 12

#define MPI_LOCK_EXCLUSIVE 1
#define MPI_LOCK_SHARED 2
#define MPI_MODE_NOCHECK 1
#define MPI_MODE_NOPRECEDE 2
#define MPI_MODE_NOPUT 4
#define MPI_MODE_NOSTORE 8
#define MPI_MODE_NOSUCCEED 16
#define MPI_WIN_FLAVOR_CREATE 1
#define MPI_WIN_FLAVOR_ALLOCATE 2
#define MPI_WIN_FLAVOR_DYNAMIC 3
#define MPI_WIN_FLAVOR_SHARED 4
#define MPI_WIN_UNIFIED 0
#define MPI_WIN_SEPARATE 1

#define MPI_MODE_RDONLY 32
#define MPI_MODE_RDWR 64
#define MPI_MODE_WRONLY 128
#define MPI_MODE_CREATE 256
#define MPI_MODE_EXCL 512
#define MPI_MODE_DELETE_ON_CLOSE 1024
#define MPI_MODE_UNIQUE_OPEN 2048
#define MPI_MODE_SEQUENTIAL 4096
#define MPI_MODE_APPEND 8192
#define MPI_SEEK_SET 0
#define MPI_SEEK_CUR 1
#define MPI_SEEK_END 2
#define MPI_DISPLACEMENT_CURRENT (-1)

#define MPI_ADAPT_FALSE 0
#define MPI_ADAPT_TRUE 1
#define MPI_ADAPT_STATUS_NEW 2
#define MPI_ADAPT_STATUS_JOINING 3
#define MPI_ADAPT_STATUS_STAYING 4
#define MPI_ADAPT_STATUS_LEAVING 5

#ifdef __cplusplus
extern "C" {
#endif

#include <__rove_mpi_calls.h>

/* Older names of the types of callbacks. */
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;
typedef MPI_Comm_errhandler_function MPI_Handler_function;
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;

MPI_Comm_copy_attr_function __rove_mpi_null_copy, __rove_mpi_dup;
MPI_Comm_delete_attr_function __rove_mpi_null_delete;
#define MPI_COMM_NULL_COPY_FN __rove_mpi_null_copy
#define MPI_COMM_DUP_FN __rove_mpi_dup
#define MPI_COMM_NULL_DELETE_FN __rove_mpi_null_delete
#define MPI_TYPE_NULL_COPY_FN __rove_mpi_null_copy
#define MPI_TYPE_DUP_FN __rove_mpi_dup
#define MPI_TYPE_NULL_DELETE_FN __rove_mpi_null_delete
#define MPI_WIN_NULL_COPY_FN __rove_mpi_null_copy
#define MPI_WIN_DUP_FN __rove_mpi_dup
#define MPI_WIN_NULL_DELETE_FN __rove_mpi_null_delete
#define MPI_NULL_COPY_FN __rove_mpi_null_copy
#define MPI_DUP_FN __rove_mpi_dup
#define MPI_NULL_DELETE_FN __rove_mpi_null_delete
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)

/* Programs that were written for ROMIO have these for the requests of MPI-IO. */
#define MPIO_Request MPI_Request
#define MPIO_Wait MPI_Wait
#define MPIO_Test MPI_Test

/* What a C function gets when Fortran passes it MPI_STATUS_IGNORE or MPI_STATUSES_IGNORE. */
extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

#include <__rove_mpi_absent.h>

#ifdef __cplusplus
}
#endif

#endif
