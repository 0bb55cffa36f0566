test(
  'layout',
  executable(
    'test_layout',
    'test_layout.c',
    include_directories: include_directories('..'),
    dependencies: [cmocka, blob],
  ),
  suite: 'archive',
)

# For tests/e2e/test_archive.py.
executable(
  'berth-test-archive',
  'driver.c',
  files('../../../src/cli/places.c'),
  dependencies: node,
)
