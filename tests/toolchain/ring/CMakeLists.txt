cmake_minimum_required(VERSION 3.20)
project(Ring C)

find_package(MPI 3.1 REQUIRED)
find_package(OpenMP REQUIRED)

include(CheckFunctionExists)
foreach(name longjmp setjmp sin fork misspelled)
  string(TOUPPER HAVE_${name} found)
  check_function_exists(${name} ${found})
  if(${found})
    add_compile_definitions(${found})
  endif()
endforeach()

include(CheckSymbolExists)
check_symbol_exists(getrusage sys/resource.h HAVE_GETRUSAGE)
check_symbol_exists(fork unistd.h HAVE_FORK_SYMBOL)
if(HAVE_GETRUSAGE AND NOT HAVE_FORK_SYMBOL)
  add_compile_definitions(HAVE_GETRUSAGE)
endif()

file(WRITE "${CMAKE_BINARY_DIR}/size.c" [[
#include <stdio.h>
int main(void) { return fprintf(fopen("size.txt", "w"), "%zu", sizeof(long)); }
]])
try_run(code built "${CMAKE_BINARY_DIR}" "${CMAKE_BINARY_DIR}/size.c" WORKING_DIRECTORY "${CMAKE_BINARY_DIR}")
if(code EQUAL 1)
  file(READ "${CMAKE_BINARY_DIR}/size.txt" size)
  add_compile_definitions(SIZEOF_LONG=${size})
endif()

add_library(ring SHARED ring.c)
target_link_libraries(ring PRIVATE MPI::MPI_C OpenMP::OpenMP_C)
add_executable(checker check.c)
target_link_libraries(checker PRIVATE ring MPI::MPI_C)

enable_testing()
add_test(NAME one COMMAND checker)
add_test(NAME two COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:checker> 2)
