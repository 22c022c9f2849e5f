#include "cluster/controller/slurm.h"

#include <string.h>

#include "base/slurm_command.h"
#include "cluster/controller/admin_comment.h"

/* Job names and comments are users' text, so fields end in a delimiter that users cannot guess. */
static char *make_delimiter(void)
{
    return g_strdup_printf("|%08x%08x|", g_random_int(), g_random_int());
}

/* Without --noconvert, Slurm prints 1024 as "1K". */
static GPtrArray *list_rows(SlurmListing listing, char *filter, GError **error)
{
    g_autofree char *delimiter = make_delimiter();
    g_autofree char *delimiter_option = g_strconcat("--delimiter=", delimiter, NULL);
    g_auto(GStrv) fields = slurm_rows_fields(listing);
    g_autoptr(GString) format = g_string_new(listing == SLURM_SACCT ? "--format=" : "--Format=");
    for (char **field = fields; *field; field++) {
        g_string_append_printf(format, "%s%s", field == fields ? "" : ",", *field);
        if (listing != SLURM_SACCT)
            g_string_append_printf(format, ":%s", delimiter);
    }
    char *commands[][10] = {
        [SLURM_SQUEUE] = {"squeue", "--noheader", "--all", "--noconvert", "--states=all",
                          format->str, filter},
        [SLURM_SACCT] = {"sacct", "--noheader", "--allusers", "--noconvert", "--allocations",
                         "--parsable", delimiter_option, format->str, filter},
        [SLURM_SINFO] = {"sinfo", "--noheader", "--all", "--noconvert", "--exact", format->str},
    };
    g_autofree char *output = slurm_command_output(commands[listing], error);
    return output ? slurm_rows_parse(listing, output, delimiter) : NULL;
}

GPtrArray *slurm_list_jobs(SlurmListing listing, const char *ids, GError **error)
{
    g_autofree char *filter = ids ? g_strconcat("--jobs=", ids, NULL) : NULL;
    return list_rows(listing, filter, error);
}

GPtrArray *slurm_list_nodes(GError **error)
{
    return list_rows(SLURM_SINFO, NULL, error);
}

json_t *slurm_command(G_GNUC_UNUSED gpointer unused, json_t *arguments, GError **error)
{
    g_auto(GStrv) argv = json_to_strv(arguments);
    g_autofree char *output = slurm_command_output(argv, error);
    return json_text(output);
}

json_t *slurm_note_energy(gpointer unused, json_t *note, GError **error)
{
    const char *id = json_get_string(note, "job_id", "");
    g_autoptr(GPtrArray) rows = slurm_list_jobs(SLURM_SACCT, id, error);
    if (!rows || rows->len == 0)
        return rows ? json_null() : NULL;
    g_autofree char *comment =
        admin_comment_set(((SlurmJobRow *)rows->pdata[0])->admin_comment, COMMENT_ENERGY,
                          json_get_string(note, "energy_j", NULL));
    g_autoptr(json_t) arguments =
        json_pack("[sssss s+ s s+]", "sacctmgr", "--immediate", "modify", "job", "where",
                  "jobid=", id, "set", "AdminComment=", comment);
    return slurm_command(unused, arguments, error);
}

json_t *slurm_config(G_GNUC_UNUSED gpointer unused, G_GNUC_UNUSED json_t *nothing, GError **error)
{
    g_autofree char *output =
        slurm_command_output((char *[]){"scontrol", "show", "config", NULL}, error);
    if (!output)
        return NULL;
    json_t *config = json_object();
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, "=", 2);
        if (pair[0] && pair[1] && strcmp(g_strstrip(pair[1]), "(null)") != 0)
            json_object_set_new(config, g_strstrip(pair[0]), json_text(pair[1]));
    }
    return config;
}
