foreach name : ['_bridge', '_message', 'common', 'fit', 'kernels']
  py.extension_module(
    name, name + '.pyx',
    cython_args: cython_args, c_args: c_args, dependencies: libm,
    subdir: 'ogive/capi', install: true,
  )
endforeach

# The only Cython sources in the wheel.
py.install_sources('common.pxd', 'fit.pxd', 'kernels.pxd', subdir: 'ogive/capi')
py.install_sources('include/ogive.h', subdir: 'ogive/capi/include')
