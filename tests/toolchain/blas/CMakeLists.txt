cmake_minimum_required(VERSION 3.18)
project(solve C)

find_package(BLAS REQUIRED)
find_package(LAPACK REQUIRED)
find_package(OpenMP REQUIRED)
message(STATUS "LAPACK is ${LAPACK_LIBRARIES}.")

add_executable(solve solve.c)
target_link_libraries(solve LAPACK::LAPACK OpenMP::OpenMP_C)

if(CMAKE_CROSSCOMPILING)
  # CMake has no module for LAPACKE, so projects search for it themselves.
  find_path(LAPACKE_HEADERS lapacke.h REQUIRED)
  find_library(LAPACKE lapacke REQUIRED)
  target_include_directories(solve PRIVATE ${LAPACKE_HEADERS})
  target_link_libraries(solve ${LAPACKE})
endif()

enable_testing()
add_test(NAME solve COMMAND solve)
