/* The ways in which a job can run: on how many nodes, under which cap, and how fast. */
#pragma once

#include "model/pass.h"
#include "plan/policy.h"

#define SHAPES_MAX_SIZES 8
#define SHAPES_MAX_CAPS 32

typedef struct {
    int nodes;
    double cap_w; /* of one node's CPUs */
    double speed; /* 1 is that of the asked size without a cap */
} Shape;

typedef struct {
    double caps_w[SHAPES_MAX_CAPS]; /* in rising order */
    int n_caps;
    double uncapped_w;
    double base_w; /* the rest of a busy node */
} CapChoices;

typedef struct {
    int nodes;                /* asked for: the size that its time estimate is for */
    int min_nodes, max_nodes; /* that it can use */
    const PassModel *model;   /* NULL, or with unknown parts, for caution: see below */
    const Policy *policy;     /* that holds its cap down, or NULL */
} JobRequest;

/* An array of Shape, by rising size and then rising cap, with the same caps at each size. A size or
 * cap that is no faster than a lower one is left out.
 *
 * A job whose scaling is not known keeps the size that it asked for. One whose response to caps is
 * not known is taken to slow down as much as its cap falls. */
Shape *shapes_list(const JobRequest *request, const CapChoices *caps, int *n_shapes);
