project(
  'ogive', 'c', 'cython',
  version: run_command('scripts/package_info.py', 'version', check: true).stdout().strip(),
  meson_version: '>=1.13',
  default_options: ['buildtype=release', 'c_std=c11'],
)

fs = import('fs')
py = import('python').find_installation(pure: false)

# By suffix, so that nothing else that lies in src/ reaches the wheel.
foreach file : run_command(py, 'scripts/package_info.py', 'files', check: true).stdout().split()
  py.install_sources('src' / file, subdir: fs.parent(file))
endforeach

subdir('src/ogive')
