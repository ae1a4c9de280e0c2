# Builds a project as Rove guests. Written by `rove setup --cmake`.

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
set(CMAKE_SYSTEM_NAME Rove)
set(CMAKE_SYSTEM_PROCESSOR wasm64)

set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/rove-cc")
set(CMAKE_CXX_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/rove-c++")
set(CMAKE_Fortran_COMPILER "${CMAKE_CURRENT_LIST_DIR}/bin/rove-fc")
set(CMAKE_AR "${CMAKE_CURRENT_LIST_DIR}/bin/rove-ar" CACHE FILEPATH "Archiver")
set(CMAKE_RANLIB "${CMAKE_CURRENT_LIST_DIR}/bin/rove-ranlib" CACHE FILEPATH "Archive indexer")
set(CMAKE_STRIP "${CMAKE_CURRENT_LIST_DIR}/bin/rove-strip" CACHE FILEPATH "Removes debug information")
set(CMAKE_CROSSCOMPILING_EMULATOR "${CMAKE_CURRENT_LIST_DIR}/bin/rove-exec")

# FindMPI sees that the compiler has MPI built in, but would take the host's launcher.
set(MPIEXEC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/bin/mpiexec" CACHE FILEPATH "Runs MPI programs")

# The host's libraries are of no use to a guest. CMAKE_PREFIX_PATH finds those built with Rove.
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)

# CMake looks in these last, so a BLAS in a prefix of the user's is found first.
function(rove_add_to_path variable folder)
  string(JOIN ":" path $ENV{${variable}} [==[@BLAS_PREFIX@]==])
  set(ENV{${variable}} "${path}/${folder}")
endfunction()
rove_add_to_path(INCLUDE include)
rove_add_to_path(LIB lib)
rove_add_to_path(PKG_CONFIG_PATH lib/pkgconfig)
