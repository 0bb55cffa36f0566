/* tracking.c */
route_handler space_enable_tracking;
route_handler space_disable_tracking;
route_handler space_list_modified;
