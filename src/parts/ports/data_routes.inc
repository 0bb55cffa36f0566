    {ROUTE_ANY_METHOD, "/sessions/{session_id}/proxy" ROUTE_REST, space_serve_proxy, 0, 0},
