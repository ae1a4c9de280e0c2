project('plate', 'c', 'fortran')

needs = [dependency('mpi', language: 'fortran'), dependency('openmp', language: 'fortran')]
geometry = library('geometry', 'geometry.f90', 'side.f', 'sides.c')
executable('plate', 'main.F90', link_with: geometry, dependencies: needs)
