# The host's end of a stream against the agent's, joined by a link that can be cut.
stream_sources = files('test_streams.c', 'rig.c')
foreach name : ['channel', 'intake', 'loop', 'parcel', 'stream']
  stream_sources += files('../../../src/agent/@0@.c'.format(name))
endforeach
test('streams', executable('test_streams', stream_sources, dependencies: [cmocka, wire]))

test('cli-input', executable('test_cli_input', 'test_input.c', dependencies: [cmocka, cli_support]))
