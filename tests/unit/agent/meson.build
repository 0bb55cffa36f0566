# The agent's pure modules. The rest of it needs to be a guest's init, so tests/e2e covers that.
foreach name : ['hosts', 'options', 'ring']
  sources = files('test_@0@.c'.format(name), '../../../src/agent/@0@.c'.format(name))
  test('agent-' + name, executable('test_agent_' + name, sources, dependencies: [cmocka, wire]))
endforeach

walk_sources = files('test_walk.c')
foreach name : ['compare', 'fixtures', 'image_file', 'listing', 'walk']
  walk_sources += files('../../../src/agent/@0@.c'.format(name))
endforeach
test('agent-walk', executable('test_agent_walk', walk_sources, dependencies: [cmocka, wire]))

# The server's half of a diff.
merge_sources = files('test_merge.c', '../../../src/control/diff_merge.c')
test(
  'agent-merge',
  executable('test_agent_merge', merge_sources, dependencies: [cmocka, wire, jansson]),
)

link_test_sources = files('test_link.c', '../../../src/agent/link.c')
test('agent-link', executable('test_agent_link', link_test_sources, dependencies: [cmocka, wire]))
