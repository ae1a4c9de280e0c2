# Builds a project as Rove guests. Written by `rove setup --cmake`.

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
set(CMAKE_SYSTEM_NAME Rove)
set(CMAKE_SYSTEM_PROCESSOR wasm32)

set(CMAKE_C_COMPILER @ROVE@ cc)
set(CMAKE_CXX_COMPILER @ROVE@ c++)
set(CMAKE_AR @AR@ CACHE FILEPATH "Archiver")
set(CMAKE_RANLIB @RANLIB@ CACHE FILEPATH "Archive indexer")
set(CMAKE_CROSSCOMPILING_EMULATOR sh "${CMAKE_CURRENT_LIST_DIR}/run.sh" @ROVE@)

# FindMPI sees that the compiler has MPI built in, but would take the host's launcher.
set(MPIEXEC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/mpiexec" CACHE FILEPATH "Runs MPI programs")

# The host's libraries are of no use to a guest. CMAKE_PREFIX_PATH finds those built with Rove.
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
