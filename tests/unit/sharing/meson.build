test(
  'template_owners',
  executable(
    'test_template_owners',
    'test_template_owners.c',
    include_directories: include_directories('..'),
    dependencies: [cmocka, store],
  ),
  suite: 'sharing',
)
