/* A card that digitises the voltage across shunts in a machine's power cables, in the manner of
 * Marcher's PODAC. That card's wire format is unpublished; this one is in docs/collectors.md.
 *
 * The pins of one part add up to one channel. If a part has several pins, each pin is also reported
 * as a detail of that channel.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "meter/collectors/programs/kit.h"
#include "meter/collectors/programs/pins.h"
#include "meter/collectors/programs/port.h"

#define DEFAULT_BAUD 921600
#define FASTEST_HZ 200
#define REPLY_TIMEOUT_S 2
#define FORMAT_VERSION 1

/* One damaged frame is the line's noise. This many in a row are a broken card. */
#define DAMAGE_LIMIT 20

typedef struct {
    const char *name, *part;
    guint32 pins;
} PinGroup;

typedef struct {
    LineStream lines;
    Pin pins[CARD_PINS];
    PinGroup groups[CARD_PINS];
    int n_groups;
    guint32 wired, enabled;
    int n_pins, top_count;
    double volts_per_count, rate_hz;
    int n_damaged;
    guint32 clock_us; /* the card's, which wraps */
    double time_s;
    gboolean has_time;
} ShuntCard;

static void print_powers(const ShuntCard *card, const double *powers_w, guint32 clipped)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (const PinGroup *group = card->groups; group < card->groups + card->n_groups; group++) {
        guint32 good = group->pins & card->enabled & ~clipped;
        gboolean has_details = __builtin_popcount(group->pins) > 1;
        double sum_w = 0;
        for (guint32 left = good; left; left &= left - 1) {
            int pin = __builtin_ctz(left);
            sum_w += powers_w[pin];
            if (has_details)
                g_string_append_printf(line, " %s %.4f", card->pins[pin].name, powers_w[pin]);
        }
        if (good == group->pins)
            g_string_append_printf(line, " %s %.4f", group->name, sum_w);
    }
    if (line->len > 0)
        printf("%.6f%s\n", card->time_s, line->str);
    if (clipped)
        printf("error pin %d is beyond the converter's range\n", __builtin_ctz(clipped));
}

/* "D CLOCK MASK COUNT... *XX", where XX is the XOR of the bytes before the star. */
static gboolean take_frame(ShuntCard *card, char *line)
{
    char *star = strchr(line, '*'), *at = line + 1;
    unsigned check = 0;
    for (const char *byte = line; star && byte < star; byte++)
        check ^= (guchar)*byte;
    if (*line != 'D' || !star || !star[1] || check != strtoul(star + 1, NULL, 16))
        return FALSE;
    guint32 clock_us = (guint32)strtoul(at, &at, 10), clipped = 0;
    card->enabled = (guint32)strtoul(at, &at, 16);

    double powers_w[CARD_PINS];
    for (guint32 left = card->enabled; left; left &= left - 1) {
        int pin = __builtin_ctz(left);
        const char *before = at;
        long count = strtol(at, &at, 10);
        if (at == before || count < 0 || count > card->top_count)
            return FALSE;
        clipped |= (guint32)(count == card->top_count) << pin;
        powers_w[pin] = (double)count * card->volts_per_count * card->pins[pin].amperes_per_volt *
                        card->pins[pin].rail_v;
    }
    card->time_s += card->has_time ? (gint32)(clock_us - card->clock_us) / 1e6 : 0;
    card->clock_us = clock_us;
    card->has_time = TRUE;
    print_powers(card, powers_w, clipped & card->wired);
    return TRUE;
}

static void on_line(gpointer data, char *line)
{
    ShuntCard *card = data;
    card->n_damaged = take_frame(card, line) ? 0 : card->n_damaged + 1;
    if (card->n_damaged == DAMAGE_LIMIT)
        puts("error the card's frames are damaged");
}

/* Returns what follows the card's OK. Frames that come meanwhile are passed over. */
static char *ask(ShuntCard *card, const char *command, GError **error)
{
    g_autofree char *request = g_strconcat(command, "\n", NULL);
    if (!port_send(card->lines.fd, request, error))
        return NULL;
    gint64 until_us = g_get_monotonic_time() + REPLY_TIMEOUT_S * G_TIME_SPAN_SECOND;
    for (char *line; g_get_monotonic_time() < until_us &&
                     (line = line_stream_await(&card->lines, REPLY_TIMEOUT_S));) {
        const char *word = next_word(&line);
        if (g_str_equal(word, "OK"))
            return line;
        if (g_str_equal(word, "ERR")) {
            error_failed(error, "the card refuses '%s': %s", command, line);
            return NULL;
        }
    }
    error_failed(error, "the card does not answer '%s'", command);
    return NULL;
}

static gboolean run(gpointer card, gboolean is_on, GError **error)
{
    return ask(card, is_on ? "START" : "STOP", error) != NULL;
}

static gboolean set_rate(gpointer card, double rate_hz, GError **error)
{
    if (rate_hz < 1 || rate_hz > FASTEST_HZ)
        return error_input(error, "the rate must be from 1 to %d Hz", FASTEST_HZ);
    g_autofree char *command = g_strdup_printf("RATE %.0f", rate_hz);
    return ask(card, command, error) != NULL;
}

static gboolean set_channels(gpointer data, const char *list, GError **error)
{
    ShuntCard *card = data;
    gboolean is_all = g_str_equal(list, "all");
    g_autoptr(GArray) pins = is_all ? NULL : cpulist_expand(list);
    guint32 mask = is_all ? card->wired : 0;
    for (guint i = 0; pins && i < pins->len; i++) {
        int pin = g_array_index(pins, int, i);
        if (pin >= card->n_pins)
            return error_input(error, "the card has no pin %d", pin);
        mask |= 1U << pin;
    }
    if (!mask)
        return error_input(error, "give 'all' or a list of pins, such as 0-3,8");
    g_autofree char *command = g_strdup_printf("CHANNELS %x", mask);
    return ask(card, command, error) != NULL;
}

/* "OK VERSION PINS BITS REFERENCE_MV RATE" */
static gboolean identify(ShuntCard *card, GError **error)
{
    char *answer = ask(card, "INFO", error);
    double fields[5];
    for (size_t i = 0; answer && i < G_N_ELEMENTS(fields); i++) {
        if (!word_to_number(next_word(&answer), &fields[i]) || fields[i] < 1)
            return error_failed(error, "the card's answer to INFO is not five numbers");
    }
    if (!answer)
        return FALSE;
    if (fields[0] != FORMAT_VERSION || fields[1] > CARD_PINS || fields[2] > 24)
        return error_failed(error, "the card's format is not one that this joulery knows");
    card->n_pins = (int)fields[1];
    card->top_count = (1 << (int)fields[2]) - 1;
    card->volts_per_count = fields[3] / 1e3 / (card->top_count + 1);
    card->rate_hz = fields[4];
    return (guint64)card->wired >> card->n_pins == 0 ||
           error_input(error, "the card has only %d pins", card->n_pins);
}

static void group_pins(ShuntCard *card)
{
    for (int number = 0; number < CARD_PINS; number++) {
        const Pin *pin = &card->pins[number];
        if (!pin->name)
            continue;
        PinGroup *group = card->groups;
        while (group->part && group->part != pin->part)
            group++;
        if (!group->part) {
            *group = (PinGroup){g_strdelimit(g_strdup(pin->part), "/", '-'), pin->part};
            card->n_groups++;
        }
        group->pins |= 1U << number;
        card->wired |= 1U << number;
    }
}

static void declare(const ShuntCard *card)
{
    for (const PinGroup *group = card->groups; group < card->groups + card->n_groups; group++) {
        printf("channel %s %s W period=%f\n", group->name, group->part, 1 / card->rate_hz);
        for (guint32 left = group->pins; left && __builtin_popcount(group->pins) > 1;
             left &= left - 1)
            printf("channel %s %s W period=%f within=%s\n", card->pins[__builtin_ctz(left)].name,
                   group->part, 1 / card->rate_hz, group->name);
    }
}

int main(int argc, char **argv)
{
    static char *device, *pins, *rate;
    static ShuntCard card;
    int baud = DEFAULT_BAUD;
    const GOptionEntry settings[] = {KIT_SETTING("device", &device),
                                     KIT_SETTING("pins", &pins),
                                     KIT_SETTING("rate", &rate),
                                     {"baud", 0, 0, G_OPTION_ARG_INT, &baud},
                                     {NULL}};
    g_autoptr(GError) error = NULL;
    if (!kit_begin(settings, argc, argv, &error) || !kit_require("device", device, &error) ||
        !kit_require("pins", pins, &error) || !pins_load(pins, card.pins, &error))
        return kit_fail(error);
    group_pins(&card);
    if ((card.lines.fd = port_open(device, baud, &error)) < 0 || !kit_drop_root(&error) ||
        !identify(&card, &error) || !kit_parse_rate(rate, 1, FASTEST_HZ, &card.rate_hz, &error) ||
        (rate && !set_rate(&card, card.rate_hz, &error)))
        return kit_fail(error);
    declare(&card);
    return kit_serve(&(Instrument){.data = &card,
                                   .lines = &card.lines,
                                   .line_ends = "\n",
                                   .on_line = on_line,
                                   .run = run,
                                   .set_rate = set_rate,
                                   .set_channels = set_channels});
}
