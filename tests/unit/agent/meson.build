# The agent's pure modules. The rest of it needs to be a guest's init, so tests/e2e covers that.
foreach name : ['hosts', 'options', 'ring']
  sources = files('test_@0@.c'.format(name), '../../../src/agent/@0@.c'.format(name))
  test('agent-' + name, executable('test_agent_' + name, sources, dependencies: [cmocka, wire]))
endforeach
