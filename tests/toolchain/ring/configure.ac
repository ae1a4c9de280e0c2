AC_INIT([ring], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT
AC_OPENMP
AC_CHECK_FUNCS([longjmp setjmp sin getrusage fork misspelled])
AC_CHECK_SIZEOF([long])
AC_RUN_IFELSE([AC_LANG_PROGRAM([], [return 3;])], [AC_MSG_ERROR([a program that fails has passed])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
