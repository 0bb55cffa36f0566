foreach name, needs : {'plan': node, 'recipe': model, 'transcript': node, 'words': model}
  test(
    'builder-' + name,
    executable(
      'test_builder_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, needs],
    ),
    suite: 'builder',
  )
endforeach

# What the guest tool does with files needs no mounts, so it is tried in a scratch folder.
root_sources = files('test_roots.c')
foreach name : ['archives', 'copy_in', 'fixtures', 'layer', 'placing', 'root', 'upper', 'walk']
  root_sources += files('../../../src/tool/build/@0@.c'.format(name))
endforeach
test(
  'builder-roots',
  executable(
    'test_builder_roots',
    root_sources + files('test_copies.c', 'test_layers.c', 'trees.c') + agent_image_sources,
    include_directories: include_directories('..'),
    dependencies: [cmocka, wire, dependency('libarchive'), dependency('nettle')],
  ),
  suite: 'builder',
)
