blob = declare_dependency(
  link_with: static_library(
    'blob',
    files(
      'archive/archive.c',
      'archive/bucket.c',
      'archive/bucket_address.c',
      'archive/exchange.c',
      'archive/get.c',
      'archive/layout.c',
      'archive/layout_files.c',
      'archive/put.c',
      'archive/seal.c',
      'blob.c',
      'blob_writer.c',
      'checksum.c',
    ),
    dependencies: [store, http_client, libcrypto, libcurl, libxxhash, libzstd],
  ),
  dependencies: store,
)
