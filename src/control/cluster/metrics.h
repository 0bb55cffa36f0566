/* The cluster's figures for Prometheus. */
#pragma once

#include "model/node.h"

void count_failed_renewal(void);
void count_lost_node(void);
void count_placement(void);
void count_nodes(const struct node_list *nodes);
