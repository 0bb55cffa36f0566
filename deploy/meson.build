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

# Not in /etc, where a second install would overwrite the user's.
install_data('berth.conf', install_dir: get_option('datadir') / 'doc/berth/examples')

if meson.can_run_host_binaries()
  foreach name, how : {
    'berth.1': [['help', '--man'], get_option('mandir') / 'man1'],
    'berth': [['completion', 'bash'], get_option('datadir') / 'bash-completion/completions'],
    '_berth': [['completion', 'zsh'], get_option('datadir') / 'zsh/site-functions'],
  }
    custom_target(
      'text_' + name,
      output: name,
      command: [berth_program, how[0]],
      capture: true,
      install: true,
      install_dir: how[1],
    )
  endforeach
endif

subdir('systemd')
