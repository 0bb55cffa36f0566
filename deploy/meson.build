# What is installed beside the programs.

top = meson.project_source_root()
data_folder = get_option('datadir') / 'berth'

# Laid out as in the source tree, since the script finds the rest from its own path.
install_data(top / 'scripts/build-templates', install_dir: data_folder / 'scripts')
install_data(top / 'scripts/lib/common.sh', install_dir: data_folder / 'scripts/lib')
foreach name : ['base', 'code-interpreter-v1']
  install_subdir(
    top / 'templates' / name,
    install_dir: data_folder / 'templates',
    exclude_directories: ['berth_interpreter/__pycache__', 'berth_interpreter/in_python/__pycache__'],
  )
endforeach

install_data(top / 'README.md', install_dir: get_option('datadir') / 'doc/berth')
install_subdir(top / 'docs', install_dir: get_option('datadir') / 'doc/berth')

subdir('systemd')
