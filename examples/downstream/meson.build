project('permutation-test', 'c', 'cython', default_options: ['buildtype=release'])

# Cython finds ogive's .pxd files in site-packages. There is no header and nothing to link.
py = import('python').find_installation(pure: false)
py.extension_module('permutation_test', 'permutation_test.pyx', install: true)
