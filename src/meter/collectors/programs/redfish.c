/* A chassis's power, from its BMC over Redfish. */
#include <curl/curl.h>
#include <string.h>

#include "base/json.h"
#include "meter/collectors/programs/credentials.h"
#include "meter/collectors/programs/kit.h"

#define CHASSIS "/redfish/v1/Chassis"
#define TIMEOUT_S 10L
#define REPLY_LIMIT (4 << 20)
#define MAX_REDIRECTS 4

/* After this, the password is not tried again: BMCs lock an account that keeps failing. */
#define HTTP_UNAUTHORIZED 401

typedef struct {
    CURL *curl;
    const char *url, *chassis;
    char *resource; /* that gives the power, once it is found */
    gboolean is_refused;
    double window_s;
} Bmc;

typedef struct {
    double power_w;
    double window_s; /* 0 for a reading of the present */
} Power;

static size_t gather(char *bytes, size_t size, size_t count, void *text)
{
    g_string_append_len(text, bytes, (gssize)(size * count));
    return ((GString *)text)->len > REPLY_LIMIT ? 0 : size * count;
}

/* "https://bmc:443", from a URL. NULL if it is none. */
static char *origin_of(const char *url)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^(https?)://(?:[^/?#@\\\\]*@)?([^/?#@:[\\]]+|\\[[^]/]+])(?::(\\d+))?(?:/|$)",
                    G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, url, 0, &match))
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *usual_port = strlen(parts[1]) == strlen("https") ? "443" : "80";
    g_autofree char *origin =
        g_strdup_printf("%s://%s:%s", parts[1], parts[2], parts[3] ? parts[3] : usual_port);
    return g_ascii_strdown(origin, -1);
}

/* Whether two origins are one, or the second is the first's host over HTTPS instead of HTTP. */
static gboolean is_same_bmc(const char *own, const char *other)
{
    if (!own || !other || !g_str_has_prefix(own, "http:") || !g_str_has_prefix(other, "https:"))
        return own && g_strcmp0(own, other) == 0;
    const char *host = strchr(own, '/');
    return strncmp(host, strchr(other, '/'), (size_t)(strrchr(own, ':') + 1 - host)) == 0;
}

/* Follows redirects only within the BMC, so that the password goes nowhere else. If
 * one is not followed, `elsewhere` is its target. */
static CURLcode fetch(const Bmc *bmc, const char *url, GString *text, char **elsewhere)
{
    curl_easy_setopt(bmc->curl, CURLOPT_WRITEDATA, text);
    curl_easy_setopt(bmc->curl, CURLOPT_URL, url);
    for (int n = 0; n <= MAX_REDIRECTS; n++) {
        g_string_truncate(text, 0);
        CURLcode code = curl_easy_perform(bmc->curl);
        char *next = NULL;
        curl_easy_getinfo(bmc->curl, CURLINFO_REDIRECT_URL, &next);
        if (code != CURLE_OK || !next)
            return code;
        g_autofree char *own = origin_of(bmc->url), *other = origin_of(next);
        if (!is_same_bmc(own, other)) {
            *elsewhere = g_strdup(other ? other : "another address");
            return code;
        }
        curl_easy_setopt(bmc->curl, CURLOPT_URL, next);
    }
    return CURLE_TOO_MANY_REDIRECTS;
}

static json_t *get(Bmc *bmc, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *url = g_strconcat(bmc->url, *path == '/' ? "" : "/", path, NULL);
    g_autofree char *elsewhere = NULL;
    CURLcode code = bmc->is_refused ? CURLE_OK : fetch(bmc, url, text, &elsewhere);
    long status = 0;
    curl_easy_getinfo(bmc->curl, CURLINFO_RESPONSE_CODE, &status);
    bmc->is_refused |= status == HTTP_UNAUTHORIZED;

    json_t *document = NULL;
    if (bmc->is_refused)
        error_failed(error, "%s refuses the credentials", bmc->url);
    else if (code != CURLE_OK)
        error_failed(error, "cannot reach %s: %s", bmc->url, curl_easy_strerror(code));
    else if (elsewhere)
        error_failed(error, "%s redirects to %s; if that is the BMC, set 'url' to it", bmc->url,
                     elsewhere);
    else if (status != 200 || !(document = json_loadb(text->str, text->len, 0, NULL)))
        error_failed(error, "%s answered with status %ld and no document", url, status);
    return document;
}

/* Finds the power in an EnvironmentMetrics or Power document. An average is the last resort, and
 * sets the window. */
static gboolean find_power(const json_t *document, Power *power)
{
    const json_t *control = json_array_get(json_object_get(document, "PowerControl"), 0);
    const json_t *metrics = json_object_get(control, "PowerMetrics");
    const Power offers[] = {
        {json_get_number(json_object_get(document, "PowerWatts"), "Reading")},
        {json_get_number(control, "PowerConsumedWatts")},
        {json_get_number(metrics, "IntervalInMin") > 0
             ? json_get_number(metrics, "AverageConsumedWatts")
             : 0,
         60 * json_get_number(metrics, "IntervalInMin")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(offers); i++) {
        *power = offers[i];
        if (power->power_w > 0)
            return TRUE;
    }
    return FALSE;
}

static char *find_resource(Bmc *bmc, const char *chassis)
{
    static const char *const names[] = {"EnvironmentMetrics", "Power"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_path("/", chassis, names[i], NULL);
        g_autoptr(json_t) document = get(bmc, path, NULL);
        if (find_power(document, &(Power){0}))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* If several chassis report power, the user must choose: an enclosure's includes other nodes. */
static gboolean discover(Bmc *bmc, GError **error)
{
    g_autoptr(json_t) collection = get(bmc, CHASSIS, error);
    if (!collection)
        return FALSE;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autofree char *resource = NULL;
    int n_found = 0;
    size_t i = 0;
    const json_t *member = NULL;
    json_array_foreach (json_object_get(collection, "Members"), i, member) {
        const char *path = json_get_string(member, "@odata.id", CHASSIS);
        g_autofree char *name = g_path_get_basename(path);
        char *found =
            !bmc->chassis || g_str_equal(name, bmc->chassis) ? find_resource(bmc, path) : NULL;
        if (!found)
            continue;
        g_string_append_printf(names, "%s%s", n_found++ ? ", " : "", name);
        g_free(resource);
        resource = found;
    }
    if (n_found > 1)
        return error_input(error, "set 'chassis' to this node's, of %s", names->str);
    bmc->resource = g_steal_pointer(&resource);
    return bmc->resource || error_failed(error, "%s gives no power for %s", bmc->url,
                                         bmc->chassis ? bmc->chassis : "any chassis");
}

static gboolean poll_bmc(gpointer data, GError **error)
{
    Bmc *bmc = data;
    g_autoptr(json_t) document =
        bmc->resource || discover(bmc, error) ? get(bmc, bmc->resource, error) : NULL;
    Power power;
    if (!document)
        return FALSE;
    if (!find_power(document, &power))
        return error_failed(error, "%s no longer gives a power", bmc->url);
    if (power.window_s > bmc->window_s) {
        bmc->window_s = power.window_s;
        printf("window power %f\n", power.window_s);
    }
    kit_print_power(power.power_w);
    return TRUE;
}

/* No proxy, so that the password goes to this BMC alone. */
static gboolean set_up(Bmc *bmc, const char *path, const char *certificate, GError **error)
{
    static Credentials credentials;
    if (path && !credentials_load(path, &credentials, error))
        return FALSE;
    CURL *curl = bmc->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_USERNAME, credentials.user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials.password);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, gather);
    if (g_strcmp0(certificate, "unchecked") == 0) {
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    } else if (certificate) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificate);
    }
    return kit_drop_root(error);
}

int main(int argc, char **argv)
{
    static char *url, *chassis, *credentials, *certificate, *rate, *window, *part;
    const GOptionEntry settings[] = {KIT_SETTING("url", &url),
                                     KIT_SETTING("chassis", &chassis),
                                     KIT_SETTING("credentials", &credentials),
                                     KIT_SETTING("certificate", &certificate),
                                     KIT_SETTING("rate", &rate),
                                     KIT_SETTING("window", &window),
                                     KIT_SETTING("part", &part),
                                     {NULL}};
    g_autoptr(GError) error = NULL;
    double rate_hz = 1;
    static Bmc bmc;
    if (!kit_begin(settings, argc, argv, &error) || !kit_require("url", url, &error) ||
        !kit_parse_rate(rate, KIT_SLOWEST_HZ, KIT_FASTEST_HZ, &rate_hz, &error) ||
        !set_up(&bmc, credentials, certificate, &error) ||
        !kit_declare_meter(part, 1 / rate_hz, window ? window : "1s", &error))
        return kit_fail(error);

    /* Drop any path, and use HTTPS for a bare host name. */
    const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + 3 : url;
    bmc.url = g_strdup_printf("%s%.*s", scheme_end ? "" : "https://",
                              (int)(host - url + strcspn(host, "/")), url);
    bmc.chassis = chassis;
    return kit_serve(&(Instrument){.data = &bmc, .poll = poll_bmc, .period_s = 1 / rate_hz});
}
