llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  # Debian 12 has only the sources. Strict mode is the only mode of later versions.
  llhttp_includes = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    link_with: static_library(
      'llhttp',
      '/usr/share/llhttp/api.c',
      '/usr/share/llhttp/http.c',
      '/usr/share/llhttp/llhttp.c',
      include_directories: llhttp_includes,
      c_args: ['-w', '-DLLHTTP_STRICT_MODE=1'],
    ),
    include_directories: llhttp_includes,
  )
endif

# Debian's has no pkg-config file.
wslay = compiler.find_library('wslay', has_headers: 'wslay/wslay.h')

# What both sides use.
http_shared = declare_dependency(
  link_with: static_library(
    'http_shared',
    'pem.c',
    'response_parser.c',
    'syntax.c',
    'websocket.c',
    'websocket_framing.c',
    'websocket_key.c',
    dependencies: [base, llhttp, wslay],
  ),
  dependencies: [base, llhttp, wslay],
)

libssl = dependency('libssl')

http = declare_dependency(
  link_with: static_library(
    'http',
    'connection.c',
    'listener.c',
    'multipart.c',
    'range.c',
    'relay.c',
    'relay_head.c',
    'relay_link.c',
    'request.c',
    'request_parser.c',
    'response.c',
    'server.c',
    'sse_writer.c',
    'tls.c',
    'tls_pump.c',
    'tls_stream.c',
    'url.c',
    'websocket_server.c',
    dependencies: [http_shared, libssl],
  ),
  dependencies: [http_shared, libssl],
)

http_client = declare_dependency(
  link_with: static_library(
    'http_client',
    'client.c',
    'client_transfer.c',
    'client_trust.c',
    'client_url.c',
    'sse_parser.c',
    'websocket_client.c',
    dependencies: [http_shared, libcurl],
  ),
  dependencies: [http_shared, libcurl],
)
