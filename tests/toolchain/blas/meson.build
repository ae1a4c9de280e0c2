project('solve', 'c')

libraries = [dependency('lapacke'), meson.get_compiler('c').find_library('blas', has_headers: 'cblas.h')]
test('solve', executable('solve', 'solve.c', dependencies: [libraries, dependency('openmp')]))
