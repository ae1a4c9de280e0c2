AM_CFLAGS = $(OPENMP_CFLAGS)

lib_LTLIBRARIES = libring.la
libring_la_SOURCES = ring.c

check_PROGRAMS = checker
checker_SOURCES = check.c
checker_LDADD = libring.la
TESTS = checker

check-local: checker
	mpirun -np 2 ./checker 2
