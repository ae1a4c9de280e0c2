AM_FCFLAGS = $(OPENMP_FCFLAGS)

lib_LTLIBRARIES = libgeometry.la
libgeometry_la_SOURCES = geometry.f90 side.f sides.c
libgeometry_la_LIBADD = $(FCLIBS)

bin_PROGRAMS = plate
plate_SOURCES = main.F90
plate_LDADD = libgeometry.la
main.o: libgeometry.la
