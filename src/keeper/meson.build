keeper_sources = files('clients.c', 'fence.c', 'health.c', 'link.c', 'main.c', 'responses.c')
