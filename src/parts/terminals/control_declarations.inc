/* ---- streams.c ---- */

/* Tells a guest that was rolled back that nobody will return to the streams in its snapshot. One
 * that does not hear it gives them up later. */
void streams_forget_earlier(struct control *control, const struct sandbox_id *id);
