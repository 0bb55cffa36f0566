secret = declare_dependency(
  link_with: static_library(
    'secret',
    files('authority.c', 'aws.c', 'cluster_identity.c', 'key.c', 'nss_store.c', 'roots.c', 'vault.c'),
    dependencies: [http, http_client, store],
  ),
  dependencies: [http, http_client, store],
)
