/* tracking.c */
route_handler space_enable_tracking;
route_handler space_disable_tracking;
route_handler space_list_modified;

/* file_watch.c */
route_handler space_create_file_watch;
route_handler space_stream_file_watch;
