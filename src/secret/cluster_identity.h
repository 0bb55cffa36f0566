/* How the members of a cluster know each other: mutual TLS 1.3, under an Ed25519 authority that
 * follows from the installation's key. Each member makes its own key and certificate in memory, so
 * there is nothing to hand out or renew. The certificates have no limit in time, so clocks do not
 * matter. Whoever has the installation's key can be any member. */
#pragma once

#include "http/tls.h"
#include "secret/key.h"

#define CLUSTER_REPLICA_NAME "replica"

/* For a worker's listener, which then lets in only this installation's replicas. */
struct tls_context *cluster_identity_of_worker(const struct key *key, const char *node_id);

/* For http_relay(), with a worker's node id as the upstream's name. */
struct tls_context *cluster_identity_of_replica(const struct key *key);
