wire_sources = files('frame.c', 'message.c', 'path.c', 'schema.c')

wire = declare_dependency(
  link_with: static_library('wire', wire_sources, 'call.c', dependencies: base),
  dependencies: base,
)
