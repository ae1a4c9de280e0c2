AC_INIT([solve], [1])
AC_PROG_CC
AC_CHECK_FUNC([sgemm_], [AC_MSG_ERROR([the BLAS must come only with a flag])])
AC_CHECK_LIB([blas], [dgesv_], [AC_MSG_ERROR([-lblas must not hide a LAPACK of the user's])])
AC_CHECK_LIB([blas], [sgemm_], [], [AC_MSG_ERROR([no BLAS])])
AC_CHECK_LIB([lapack], [dgesv_], [], [AC_MSG_ERROR([no LAPACK])])
AC_CHECK_LIB([lapack], [dabsent_], [AC_MSG_ERROR([there is no such routine])])
AC_CHECK_HEADERS([cblas.h lapacke.h], [], [AC_MSG_ERROR([no header])])
AC_OUTPUT
