# The server links this part too.
gateway_protocol = declare_dependency(
  link_with: static_library('gateway_protocol', 'protocol.c', dependencies: model),
  dependencies: model,
)
