cli_sources = files(
  '../http/client_url.c',
  'main.c',
  'places.c',
  'serve.c',
  'setting_table.c',
  'settings.c',
  'signals.c',
)
cli_dependencies = [api, control, get_variable('node', []), store, libcurl]
