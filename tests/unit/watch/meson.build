foreach name, modules : {
  'globs': ['path_glob'],
  'logs': ['change_set', 'event_log'],
  'observer': ['folders', 'loop', 'observer'],
}
  sources = files('test_@0@.c'.format(name))
  foreach module : modules
    sources += files('../../../src/agent/@0@.c'.format(module))
  endforeach
  test('watch-' + name, executable('test_watch_' + name, sources, dependencies: [cmocka, model]))
endforeach
