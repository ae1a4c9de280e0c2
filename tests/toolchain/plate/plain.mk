FFLAGS = -O2 -fopenmp -Wall -fbacktrace

plate: main.o geometry.o side.o sides.o
	$(FC) $(FFLAGS) $^ -o $@

main.o: main.F90 geometry.o
	$(FC) $(FFLAGS) -c $<

%.o: %.f90
	$(FC) $(FFLAGS) -c $<
