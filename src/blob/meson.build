blob = declare_dependency(
  link_with: static_library(
    'blob',
    'blob.c',
    'blob_writer.c',
    'checksum.c',
    dependencies: [base, libxxhash],
  ),
  dependencies: base,
)
