# The compiler does not report what .incbin reads. Reading the files here makes Meson run again when
# one changes, and their hashes in the arguments then make Ninja compile again.
openapi_parts = ''
openapi_hashes = ''
foreach name : ['common.json'] + run_command(sh, '-c', 'ls space/openapi | grep -v ^common', check: true).stdout().split()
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
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    c_args: openapi_arguments,
    dependencies: [http, http_client, jansson, control],
  ),
  dependencies: [http, http_client, jansson, control],
)
