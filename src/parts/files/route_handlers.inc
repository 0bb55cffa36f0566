/* files.c */
route_handler space_stat_file;
route_handler space_list_files;
route_handler space_read_file;
route_handler space_write_file;
route_handler space_write_files;
route_handler space_make_folder;
route_handler space_remove_file;
route_handler space_rename_file;

/* transfers.c */
route_handler space_download;
route_handler space_upload;

