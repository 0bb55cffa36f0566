# The compiler does not report what .incbin reads. Reading the files here makes Meson run again when
# one changes, and their hashes in the arguments then make Ninja compile again.
openapi_parts = ''
openapi_hashes = ''
foreach name : [
  'common.json',
  'sandboxes.json',
  'lifecycle.json',
  'idle.json',
  'network.json',
  'snapshots.json',
  'diff.json',
  'operations.json',
  'stats.json',
  'processes.json',
  'credentials.json',
  'audit.json',
  'data_plane.json',
]
  fs.read('space/openapi' / name)
  openapi_parts += 'PART("@0@")'.format(name)
  openapi_hashes += fs.hash('space/openapi' / name, 'sha256').substring(0, 16)
endforeach
openapi_arguments = [
  '-DOPENAPI_FOLDER="@0@"'.format(meson.current_source_dir() / 'space/openapi'),
  '-DOPENAPI_PARTS=' + openapi_parts,
  '-DOPENAPI_HASHES=' + openapi_hashes,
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
      'space/audit.c',
      'space/credentials.c',
      'space/diff.c',
      'space/discovery.c',
      'space/errors.c',
      'space/events.c',
      'space/feed.c',
      'space/frames.c',
      'space/guide.c',
      'space/network.c',
      'space/openapi.c',
      'space/operation_events.c',
      'space/operations.c',
      'space/parse_command.c',
      'space/parse_sandbox.c',
      'space/parse_shared.c',
      'space/parse_snapshot.c',
      'space/processes.c',
      'space/render_operation.c',
      'space/render_process.c',
      'space/render_sandbox.c',
      'space/routes.c',
      'space/sandboxes.c',
      'space/snapshots.c',
      'space/space.c',
      'space/stats.c',
    ),
    c_args: openapi_arguments,
    dependencies: [http, jansson, control],
  ),
  dependencies: [http, jansson, control],
)
