# Apart from the verbs, so that the unit tests can link it.
cli_support = declare_dependency(
  link_with: static_library(
    'cli_support',
    files(
      '../http/client.c',
      '../http/client_url.c',
      '../http/sse_parser.c',
      'discovery.c',
      'endpoints.c',
      'places.c',
      'remote.c',
      'remote_command.c',
      'remote_sandbox.c',
      'setting_table.c',
      'settings.c',
      'signals.c',
    ),
    dependencies: [model, libcurl],
  ),
  dependencies: [model, libcurl],
)

cli_sources = files('doctor.c', 'main.c', 'run.c', 'serve.c')
cli_dependencies = [cli_support, api, control, node, store]
