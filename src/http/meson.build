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

http = declare_dependency(
  link_with: static_library(
    'http',
    'connection.c',
    'listener.c',
    'request.c',
    'request_parser.c',
    'response.c',
    'server.c',
    'sse_writer.c',
    'url.c',
    dependencies: [base, llhttp],
  ),
  dependencies: [base, llhttp],
)

http_client = declare_dependency(
  link_with: static_library(
    'http_client',
    'client.c',
    'client_url.c',
    'sse_parser.c',
    dependencies: [base, libcurl],
  ),
  dependencies: [base, libcurl],
)
