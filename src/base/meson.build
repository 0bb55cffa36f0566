# The agent compiles these again: statically, and never with sanitizers.
base_sources = files(
  'buffer.c',
  'clock.c',
  'draft.c',
  'error.c',
  'file.c',
  'io.c',
  'log.c',
  'memory.c',
  'random.c',
  'text.c',
  'text_list.c',
)

base = declare_dependency(
  link_with: static_library(
    'base',
    base_sources,
    files(
      'child.c',
      'crypto.c',
      'json.c',
      'log_json.c',
      'metrics.c',
      'name_lock.c',
      'thread.c',
      'user_text.c',
    ),
    include_directories: includes,
    dependencies: [jansson, libcrypto, threads],
  ),
  include_directories: includes,
  dependencies: [jansson, libcrypto, threads],
)

# For the CLI and the guest tool, which alone move trees and large files.
tar_sources = files('bulk.c', 'tar_pack.c', 'tar_read.c', 'tar_unpack.c')
tar = declare_dependency(
  link_with: static_library('tar', tar_sources, dependencies: [base, dependency('libarchive')]),
)
