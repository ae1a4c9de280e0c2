#error "Rove has no MPI yet. Build this program without MPI; OpenMP and threads are supported."
