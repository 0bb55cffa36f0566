places = {'BINDIR': get_option('prefix') / get_option('bindir'), 'HELPERS': helper_folder}

if get_option('systemd')
  install_data('berth-unit', install_dir: helper_folder)

  foreach kind, folder : {
    'system': get_option('systemd_unit_dir'),
    'user': get_option('datadir') / 'systemd/user',
  }
    install_data('berth.slice', install_dir: folder)
    foreach name : ['berth.service', 'berth-sandboxes.service']
      unit = configure_file(
        input: kind / name + '.in',
        output: '@0@-@1@'.format(kind, name),
        configuration: places,
      )
      install_data(unit, rename: name, install_dir: folder, install_mode: 'rw-r--r--')
    endforeach
  endforeach

  install_data('berth.sysusers', rename: 'berth.conf', install_dir: 'lib/sysusers.d')
endif
