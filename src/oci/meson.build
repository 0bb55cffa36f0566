oci = declare_dependency(
  link_with: static_library(
    'oci',
    'access.c',
    'challenge.c',
    'image.c',
    'pull.c',
    'reference.c',
    'registry.c',
    'transport.c',
    dependencies: [blob, http_client, model],
  ),
  dependencies: [blob, http_client, model],
)
