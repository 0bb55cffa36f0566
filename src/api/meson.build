# The compiler does not report what .incbin reads. Reading the document here makes Meson run again
# when it changes, and its hash in the arguments then makes Ninja compile again.
fs.read('space/openapi.json')
openapi_arguments = [
  '-DOPENAPI_PATH="@0@"'.format(meson.current_source_dir() / 'space/openapi.json'),
  '-DOPENAPI_HASH=' + fs.hash('space/openapi.json', 'sha256'),
]

api = declare_dependency(
  link_with: static_library(
    'api',
    files(
      'api.c',
      'call.c',
      'cursor.c',
      'headers.c',
      'health.c',
      'json.c',
      'page.c',
      'router.c',
      'space/discovery.c',
      'space/errors.c',
      'space/events.c',
      'space/frames.c',
      'space/openapi.c',
      'space/parse.c',
      'space/processes.c',
      'space/render.c',
      'space/routes.c',
      'space/sandboxes.c',
      'space/space.c',
    ),
    c_args: openapi_arguments,
    dependencies: [http, jansson, control],
  ),
  dependencies: [http, jansson, control],
)
