#include "base/users.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#define MAX_GROUPS 1024

static gboolean is_in_group(const struct passwd *user, const char *name)
{
    const struct group *group = getgrnam(name);
    if (!group)
        return FALSE;
    gid_t wanted = group->gr_gid, groups[MAX_GROUPS];
    int n = MAX_GROUPS;
    getgrouplist(user->pw_name, user->pw_gid, groups, &n);
    for (int i = 0; i < MIN(n, MAX_GROUPS); i++) {
        if (groups[i] == wanted)
            return TRUE;
    }
    return FALSE;
}

gboolean users_list_has(const char *list, uid_t uid)
{
    g_auto(GStrv) names = g_strsplit_set(list, ", \t", -1);
    if (g_strv_contains((const char *const *)names, "*"))
        return TRUE;
    const struct passwd *user = names[0] ? getpwuid(uid) : NULL;
    for (char **name = names; user && *name; name++) {
        if (**name == '@' ? is_in_group(user, *name + 1) : strcmp(*name, user->pw_name) == 0)
            return TRUE;
    }
    return FALSE;
}

const char *user_name(uid_t uid)
{
    const struct passwd *user = getpwuid(uid);
    g_autofree char *number = g_strdup_printf("%u", uid);
    return g_intern_string(user ? user->pw_name : number);
}

gboolean user_find(const char *name, uid_t *uid)
{
    const struct passwd *user = getpwnam(name);
    guint64 number = user ? user->pw_uid : 0;
    gboolean is_found =
        user || g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32 - 1, &number, NULL);
    *uid = (uid_t)number;
    return is_found;
}
