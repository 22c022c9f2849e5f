/* What joulery keeps in a job's AdminComment, so that it outlasts a restart of the controller:
 *
 *     joulery=tag=solver,policy=min-energy joulery_plan=min=2,max=8,begin=0,size=4 energy_j=9120
 *
 * job_submit.lua writes the first two words. Any other words are the site's, and are left alone.
 */
#pragma once

#include <glib.h>

#define COMMENT_OPTIONS "joulery" /* see plan/tags/energy_options.h */
#define COMMENT_PLAN "joulery_plan"
#define COMMENT_ENERGY "energy_j"

/* What the job asked for before joulery changed it in Slurm, and the planner's decision. A member
 * whose key is not in the comment is NAN. */
typedef struct {
    double min_nodes, max_nodes; /* from --nodes; 0 if the job gave no node count */
    double begin_unix_s;         /* from --begin; 0 if the job may start at once */
    double n_tasks;              /* from --ntasks */
    double size;                 /* the nodes it was released with; 0 leaves the choice to Slurm */
    double limit_s;              /* its own time limit, while Slurm has an extended one */
} JobPlan;

JobPlan job_plan_parse(const char *comment);

/* The value for COMMENT_PLAN, or NULL if every member is absent. */
char *job_plan_format(const JobPlan *plan);

/* The value of the word KEY=VALUE, or NULL. In these functions, `comment` may be NULL. */
char *admin_comment_get(const char *comment, const char *key);

/* A copy with the word KEY=VALUE replaced or added. A NULL value removes the word. */
char *admin_comment_set(const char *comment, const char *key, const char *value);
