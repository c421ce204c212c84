project(
  'ogive', 'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'src/ogive',
  install_dir: py.get_install_dir(),
  exclude_files: ['meson.build'],
  exclude_directories: ['__pycache__'],
)
subdir('src/ogive')
