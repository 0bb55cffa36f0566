wire_sources = files(
  'build.c',
  'file_events.c',
  'files.c',
  'frame.c',
  'message.c',
  'nss_trust.c',
  'path.c',
  'response.c',
  'schema.c',
  'tool.c',
  'transfer.c',
)

# The agent has no use for the asking side.
wire = declare_dependency(
  link_with: static_library('wire', wire_sources, 'call.c', 'stream.c', dependencies: base),
  dependencies: base,
)
