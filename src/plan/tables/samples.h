/* The runs that `joulery fit` works from, out of a table or the store. */
#pragma once

#include "base/json.h"
#include "base/table/table.h"
#include "model/fit/pass_fit.h"

#define SAMPLES_ROW_LIMIT 100000

/* The runs of one application, on one input and one kind of node. */
typedef struct {
    char *app, *input, *machine; /* any may be "" */
    GArray *points;              /* of PassPoint */
    int n_read;                  /* with those that filled their nodes otherwise than most did */
} ScalingSample;

/* Both give an array of Sample. */
GPtrArray *samples_from_table(const char *path, TableOptions options, GError **error);
GPtrArray *samples_from_store(const char *store, char *const *tags, GError **error);

/* The document of model/pass_json.h, with each fit's held-out errors. */
json_t *samples_fit(const GPtrArray *samples);
