keeper_sources = files('clients.c', 'health.c', 'link.c', 'main.c', 'responses.c')
