cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

checks = get_option('checked') ? 'True' : 'False'
cython_args = [
  '-I', meson.project_source_root() / 'src',
  '-X', 'boundscheck=@0@,initializedcheck=@0@'.format(checks),
  '-X', 'language_level=3,wraparound=False,cdivision=True,cpow=True,auto_pickle=False',
  '-X', 'freethreading_compatible=True',
  '--shared', 'ogive._runtime.cython_support',
]
# The first two flags let loops with comparisons vectorise. Neither changes a result.
c_args = cc.get_supported_arguments(
  '-fno-math-errno', '-fno-trapping-math', '/experimental:c11atomics',
)

c_args += '-DOGIVE_COMPILER="@0@ @1@"'.format(cc.get_id(), cc.version())

# One copy of Cython's memoryview code, instead of one in every module.
support = custom_target(
  output: 'cython_support.c',
  command: [
    meson.get_compiler('cython').cmd_array(), '-3', '-X', 'freethreading_compatible=True',
    '--generate-shared', '@OUTPUT@',
  ],
)
py.extension_module('cython_support', support, subdir: 'ogive/_runtime', install: true)

modules = {
  '_runtime': ['blas', 'factorise', 'long_vectors', 'team', 'tiled_gram', 'workspace'],
  '_kernels': ['cpu', 'loss', 'matrix', 'ranking', 'stacked', 'structure'],
  '_data': [
    'access', 'base', 'chunked', 'cross_products', 'gram_builder', 'line', 'memory',
    'normal_equations', 'one_pass', 'passes', 'row_sampler', 'sweep',
  ],
  '_solvers': [
    'batch', 'certificate', 'dependence', 'descent', 'gauge', 'line_search', 'model', 'newton',
    'penalty', 'planner', 'rounds', 'separation', 'solver', 'subsample', 'working_set',
  ],
  '_solvers/linalg': [
    'cholesky', 'conjugate_gradients', 'gram', 'gram_plan', 'heavy_block', 'hessian',
    'output_blocks', 'preconditioner', 'quadratic',
  ],
  '_solvers/steps': [
    'coordinate', 'face_search', 'gram_step', 'matrix_free', 'quasi_newton', 'step',
  ],
}
foreach package, names : modules
  foreach name : names
    py.extension_module(
      name, package / name + '.pyx',
      cython_args: cython_args, c_args: c_args, dependencies: libm,
      subdir: 'ogive' / package, install: true,
    )
  endforeach
endforeach

# These must match what _kernels/cpu.pyx detects.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and host_machine.system() == 'windows'
  if cc.get_argument_syntax() == 'msvc'
    avx2 = ['/arch:AVX2']
  else
    # MinGW's gcc spills vectors to a stack that it does not align for them.
    avx2 = ['-mavx2', '-mfma'] + cc.get_supported_arguments('-Wa,-muse-unaligned-vector-move')
  endif
  instruction_sets += {'avx2': avx2}
elif host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma']
  instruction_sets += {
    'avx2': avx2,
    'avx512': avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512'],
  }
endif
# Reassociation lets dot products vectorise, and would ruin the rounding inside exp.
reassociated = cc.get_supported_arguments('-fassociative-math', '-fno-signed-zeros')
kernels = {
  'conversion': [],
  'dense': reassociated,
  'elementwise': [],
  'losses': [],
  'multinomial': [],
  'scoring': [],
  'sparse': [],
  'table': reassociated,
}
# ISO C mode turns fused multiply-adds off.
fused = cc.get_supported_arguments(cc.get_id() == 'msvc' ? '/fp:contract' : '-ffp-contract=fast')
foreach level, level_args : instruction_sets
  foreach kernel, kernel_args : kernels
    name = kernel + '_' + level
    py.extension_module(
      name, '_kernels' / kernel + '.pyx',
      cython_args: cython_args + ['--module-name', 'ogive._kernels.' + name],
      c_args: c_args + fused + level_args + kernel_args, dependencies: libm,
      subdir: 'ogive/_kernels', install: true,
    )
  endforeach
endforeach

if 'avx2' in instruction_sets
  # Otherwise gcc unrolls a loop of one vector's length before it can vectorise it, and spills.
  in_registers = cc.get_id() == 'gcc' ? [
    '--param=max-completely-peel-times=3', '-fno-loop-unroll-and-jam', '-fschedule-insns',
    '-fsched-pressure',
  ] : []
  py.extension_module(
    'thin_products', '_kernels/thin_products.pyx',
    cython_args: cython_args, c_args: c_args + fused + avx2 + in_registers,
    subdir: 'ogive/_kernels', install: true,
  )
endif

subdir('capi')
