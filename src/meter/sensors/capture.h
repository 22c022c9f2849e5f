/* A machine's description as one JSON document: the files and folders that discovery looked at.
 * It is plain text, so that people can read what they are about to attach to a bug report. */
#pragma once

#include "base/json.h"

typedef struct Capture Capture;

Capture *capture_new(void);
Capture *capture_load(const char *path, GError **error);
void capture_free(Capture *capture);

/* `text` is NULL where reading failed, with `cause` as the errno. */
void capture_add_file(Capture *capture, const char *path, const char *text, int cause);
void capture_add_folder(Capture *capture, const char *path, char *const *names);
json_t *capture_document(Capture *capture);

/* These answer as the captured machine did. */
int capture_open(const Capture *capture, const char *path);
GStrv capture_list(const Capture *capture, const char *path);
