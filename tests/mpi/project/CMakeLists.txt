cmake_minimum_required(VERSION 3.16)
project(Census C CXX)

find_package(MPI 3.1 REQUIRED)

add_library(total total.c)
target_link_libraries(total PUBLIC MPI::MPI_C)
add_executable(census main.cc)
target_link_libraries(census PRIVATE total MPI::MPI_CXX)

enable_testing()
add_test(NAME four COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 --oversubscribe ${MPIEXEC_PREFLAGS}
         $<TARGET_FILE:census> ${MPIEXEC_POSTFLAGS} "two words")
add_test(NAME one COMMAND census alone.wasm)
