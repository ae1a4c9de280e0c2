/* What OpenBLAS would find out about the host. It is fixed, since block sizes decide the order of sums. */
#define __64BIT__ 1
#define NEEDBUNDERSCORE 1
#define NO_SYSV_IPC 1
#define MB __sync_synchronize()
#define YIELDING
#define GEMM_MULTITHREAD_THRESHOLD 4

/* A triangle of this order is done by columns, and the rest of its matrix by gemv. */
#define DTB_DEFAULT_ENTRIES 32

#define GEMM_DEFAULT_OFFSET_A 0
#define GEMM_DEFAULT_OFFSET_B 0
#define GEMM_DEFAULT_ALIGN 63UL

/* A is packed in blocks of P by Q, which take 256 KiB, and B in blocks of Q by R, which take 2 MiB. */
#define SGEMM_DEFAULT_P 256
#define SGEMM_DEFAULT_Q 256
#define SGEMM_DEFAULT_R 2048
#define DGEMM_DEFAULT_P 128
#define DGEMM_DEFAULT_Q 256
#define DGEMM_DEFAULT_R 1024
#define CGEMM_DEFAULT_P 128
#define CGEMM_DEFAULT_Q 256
#define CGEMM_DEFAULT_R 1024
#define ZGEMM_DEFAULT_P 64
#define ZGEMM_DEFAULT_Q 256
#define ZGEMM_DEFAULT_R 512
