#include "cluster/controller/slurm.h"

#include <stdlib.h>
#include <string.h>

#include "base/slurm_command.h"

static const char *const JOB_FIELDS[] = {
    "JobID",        "JobArrayID", "State",     "Reason",   "UserID",        "Account",
    "Partition",    "Name",       "NodeList",  "NumNodes", "MaxNodes",      "NumCPUs",
    "TimeLimit",    "SubmitTime", "StartTime", "EndTime",  "EligibleTime",  "RestartCnt",
    "PriorityLong", "Dependency", "exit_code", "Requeue",  "admin_comment", "NTPerNode",
    "MinCpus",      "Deadline",   NULL};
static const char *const NODE_FIELDS[] = {
    "NodeList", "PartitionName", "StateComplete", "CPUs", "Reason", "Size", NULL};

/* sacct's name for a field, and then squeue's. */
static const char *const RECALLED_FIELDS[] = {
    "JobIDRaw", "JobID",        "JobID",         "JobArrayID", "State",     "State",   "UID",
    "UserID",   "Account",      "Account",       "Partition",  "Partition", "JobName", "Name",
    "NodeList", "NodeList",     "Start",         "StartTime",  "End",       "EndTime", "ExitCode",
    "ExitCode", "AdminComment", "admin_comment", NULL};

json_t *slurm_command(G_GNUC_UNUSED gpointer unused, json_t *words, GError **error)
{
    g_auto(GStrv) arguments = json_to_strv(words);
    g_autofree char *output = slurm_command_output(arguments, error);
    return json_text(output);
}

/* Names and comments are users' text, so fields end in a mark that they cannot know. */
static char *make_mark(void)
{
    return g_strdup_printf("|%08x%08x|", g_random_int(), g_random_int());
}

static json_t *split_rows(char *output, const char *mark, const char *const *fields, int stride)
{
    json_t *rows = json_array(), *row = NULL;
    const char *const *field = fields;
    for (char *cell = output, *end; (end = strstr(cell, mark)); cell = end + strlen(mark)) {
        *end = '\0';
        if (field == fields)
            json_array_append_new(rows, row = json_object());
        g_strstrip(cell);
        if (*cell && strcmp(cell, "(null)") != 0)
            json_object_set_new_nocheck(row, field[stride - 1], json_text(cell));
        field = field[stride] ? field + stride : fields;
    }
    return rows;
}

static json_t *list(char *program, char *option, char *ids, const char *const *fields,
                    GError **error)
{
    g_autofree char *mark = make_mark();
    g_autoptr(GString) format = g_string_new("--Format=");
    for (const char *const *field = fields; *field; field++)
        g_string_append_printf(format, "%s%s:%s", field == fields ? "" : ",", *field, mark);
    g_autofree char *output = slurm_command_output(
        (char *[]){program, "--noheader", "--all", option, format->str, ids, NULL}, error);
    return output ? split_rows(output, mark, fields, 1) : NULL;
}

static char *jobs_option(const json_t *question)
{
    const char *ids = json_get_string(question, "ids", NULL);
    return ids ? g_strconcat("--jobs=", ids, NULL) : NULL;
}

json_t *slurm_poll(G_GNUC_UNUSED gpointer unused, json_t *question, GError **error)
{
    g_autofree char *ids = jobs_option(question);
    g_autoptr(json_t) jobs = list("squeue", "--states=all", ids, JOB_FIELDS, error);
    json_t *nodes = jobs && !ids ? list("sinfo", "--exact", NULL, NODE_FIELDS, error) : NULL;
    return jobs && (ids || nodes) ? json_pack("{sO so*}", "jobs", jobs, "nodes", nodes) : NULL;
}

json_t *slurm_recall(G_GNUC_UNUSED gpointer unused, json_t *question, GError **error)
{
    g_autofree char *ids = jobs_option(question), *mark = make_mark();
    g_autofree char *delimiter = g_strconcat("--delimiter=", mark, NULL);
    g_autoptr(GString) format = g_string_new("--format=");
    for (const char *const *field = RECALLED_FIELDS; *field; field += 2)
        g_string_append_printf(format, "%s,", *field);
    g_autofree char *output =
        slurm_command_output((char *[]){"sacct", "--noheader", "--allusers", "--allocations",
                                        "--parsable", delimiter, format->str, ids, NULL},
                             error);
    return output ? json_pack("{so}", "jobs", split_rows(output, mark, RECALLED_FIELDS, 2)) : NULL;
}

json_t *slurm_note_energy(gpointer unused, json_t *note, GError **error)
{
    g_autoptr(json_t) recalled = slurm_recall(unused, note, error);
    const json_t *row = json_array_get(json_object_get(recalled, "jobs"), 0);
    if (!row)
        return json_incref(recalled);
    g_autofree char *comment = slurm_comment_set(slurm_text(row, "admin_comment"), "energy_j",
                                                 slurm_text(note, "energy_j"));
    g_autoptr(json_t) words =
        json_pack("[sssss s+ s s+]", "sacctmgr", "--immediate", "modify", "job", "where",
                  "jobid=", slurm_text(note, "ids"), "set", "AdminComment=", comment);
    return slurm_command(unused, words, error);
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

const char *slurm_text(const json_t *row, const char *field)
{
    return json_get_string(row, field, "");
}

double slurm_number(const json_t *row, const char *field)
{
    return (double)strtoll(slurm_text(row, field), NULL, 10);
}

static gboolean is_word_of(const char *word, const char *key)
{
    return g_str_has_prefix(word, key) && word[strlen(key)] == '=';
}

char *slurm_comment_set(const char *comment, const char *key, const char *value)
{
    g_auto(GStrv) words = g_strsplit(comment, " ", -1);
    GString *text = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        if (**word && !is_word_of(*word, key))
            g_string_append_printf(text, "%s ", *word);
    }
    g_string_append_printf(text, "%s=%s", key, value);
    return g_string_free(text, FALSE);
}

char *slurm_comment_get(const char *comment, const char *key)
{
    g_auto(GStrv) words = g_strsplit(comment, " ", -1);
    for (char **word = words; *word; word++) {
        if (is_word_of(*word, key))
            return g_strdup(*word + strlen(key) + 1);
    }
    return NULL;
}
