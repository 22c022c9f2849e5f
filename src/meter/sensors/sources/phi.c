/* A Knights Corner card's power, as its own kernel shows it. Published listings agree only on the
 * file's first line: the whole card, in microwatts. */
#include "meter/sensors/files.h"

#define MICRAS "/sys/class/micras"
#define REFRESH_NS (50 * NS_PER_MS)
#define KNIGHTS_CORNER_FAMILY 11

static gboolean phi_is_present(const Discovery *discovery)
{
    g_auto(GStrv) files = sysroot_list(discovery->root, MICRAS);
    return g_strv_contains((const char *const *)files, "power");
}

static gpointer phi_open(Discovery *discovery)
{
    HeldFiles *files = held_files_new();
    /* To a program that runs on the card, the card is the machine. */
    gboolean is_on_card = discovery->machine->family == KNIGHTS_CORNER_FAMILY;
    Channel channel = {.name = "mic0",
                       .part = is_on_card ? "node" : "accelerator/0",
                       .label = "Xeon Phi",
                       .kind = CHANNEL_POWER,
                       .refresh_ns = REFRESH_NS,
                       .period_ns = REFRESH_NS};
    held_files_add(files, discovery, channel, MICRAS "/power", 0);
    return files;
}

static void phi_predict(Discovery *discovery)
{
    held_files_close(phi_open(discovery));
}

const Source PHI_SOURCE = {
    .name = "micras",
    .blocks = TRUE,
    .is_present = phi_is_present,
    .open = phi_open,
    .predict = phi_predict,
    .read = held_files_read,
    .close = held_files_close,
};
