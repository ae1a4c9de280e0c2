project('ring', 'c')

cc = meson.get_compiler('c')
needs = [dependency('mpi', language: 'c'), dependency('openmp'), dependency('threads'), cc.find_library('m')]
foreach name : ['longjmp', 'setjmp', 'sin', 'getrusage', 'fork', 'misspelled']
  if cc.has_function(name)
    add_project_arguments('-DHAVE_' + name.to_upper(), language: 'c')
  endif
endforeach
add_project_arguments('-DSIZEOF_LONG=@0@'.format(cc.sizeof('long')), language: 'c')

ring = library('ring', 'ring.c', dependencies: needs, version: '1.2.3')
checker = executable('checker', 'check.c', link_with: ring, dependencies: needs)
test('one', checker)
test('two', find_program('mpirun'), args: ['-n', '2', checker, '2'])
