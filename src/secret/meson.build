secret = declare_dependency(
  link_with: static_library(
    'secret',
    files('authority.c', 'aws.c', 'key.c', 'nss_store.c', 'roots.c', 'vault.c'),
    dependencies: [http_client, store],
  ),
  dependencies: [http_client, store],
)
