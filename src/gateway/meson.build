# The server links this part too.
gateway_protocol = declare_dependency(
  link_with: static_library('gateway_protocol', 'protocol.c', dependencies: model),
  dependencies: model,
)

gateway_dependencies = [
  gateway_protocol,
  http,
  dependency('libcares'),
  dependency('libnghttp2'),
  dependency('libssl'),
]
gateway = declare_dependency(
  link_with: static_library(
    'gateway',
    files(
      'byte_queue.c',
      'configuration.c',
      'control.c',
      'dial.c',
      'dns.c',
      'flow.c',
      'hello.c',
      'http1_response.c',
      'http2_exchange.c',
      'issuer.c',
      'name_server.c',
      'records.c',
      'refusal.c',
      'relay.c',
      'relay_http1.c',
      'relay_http2.c',
      'request.c',
      'resolver.c',
      'route.c',
      'serve.c',
      'serve_tls.c',
      'sessions.c',
      'sniff.c',
      'stand_in.c',
      'stream.c',
      'tls.c',
      'trust.c',
    ),
    dependencies: gateway_dependencies,
  ),
  dependencies: gateway_dependencies,
)
gateway_sources = files('main.c')
