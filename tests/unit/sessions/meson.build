foreach name : ['passing_routes', 'session']
  test(
    'sessions_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, api]),
  )
endforeach

test(
  'sessions_migration',
  executable(
    'test_migration',
    'test_migration.c',
    c_args: '-DOLD_DATABASE="@0@"'.format(meson.current_source_dir() / 'version_2.sql'),
    dependencies: [cmocka, store, dependency('sqlite3')],
  ),
)
