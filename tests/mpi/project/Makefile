# Written for Open MPI on Linux.
MPICC = mpicc
MPICXX = mpicxx

census: main.o total.o
	$(MPICXX) $^ -lmpi_cxx -lmpi -o $@

main.o: main.cc
	$(MPICXX) -std=c++11 -pedantic -Wall -Werror -c $<

total.o: total.c
	$(MPICC) -std=c99 -pedantic -Wall -Werror -c $<
