# Written for gcc on Linux.
CFLAGS = -O3 -march=native -m64 -fopenmp -MMD -MP
CXXFLAGS = $(CFLAGS) -std=c++14

count: main.o libcount.a
	$(CXX) $(CXXFLAGS) main.o -L. -lcount -lgomp -lpthread -lm -o $@

libcount.a: count.o
	ar rc $@ $^
	ranlib $@

-include *.d
