/* Two threads move at random between five regions that last 1 to 100 us, for $2 seconds. Each
 * tells the emulator what it draws, through the journal $1.N. Prints each region's true energy. */
#include <err.h>
#include <fcntl.h>
#include <joulery.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 2,
    STATES = 5,
    MAX_ENTRIES = 1 << 20,
};

static const char *const NAMES[STATES] = {"120", "95", "80", "70",
                                          "35"}; /* watts, of all threads */

typedef struct {
    _Atomic double time_s;
    double power_w;
} Entry;

typedef struct {
    Entry *journal;
    double length_s;
    unsigned short random[3];
    double true_j[STATES];
} Player;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *play(void *data)
{
    Player *player = data;
    Entry *entry = player->journal;
    double at_s = now_s(), end_s = at_s + player->length_s;
    for (; at_s < end_s && entry + 1 < player->journal + MAX_ENTRIES; entry++) {
        int state = (int)(erand48(player->random) * STATES);
        joulery_region_begin(NAMES[state]);
        double noise = 0.02 * sqrt(12) * (erand48(player->random) - 0.5);
        entry->power_w = strtod(NAMES[state], NULL) / THREADS * (1 + noise);
        entry->time_s = at_s;
        double until_s = at_s + 1e-6 * pow(100, erand48(player->random));
        while ((at_s = now_s()) < until_s)
            continue;
        player->true_j[state] += entry->power_w * (at_s - entry->time_s);
        joulery_region_end(NAMES[state]);
    }
    entry->time_s = at_s;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: mix JOURNAL SECONDS");
    Player players[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s.%d", argv[1], i);
        int fd = open(path, O_RDWR);
        size_t size = MAX_ENTRIES * sizeof(Entry);
        if (fd < 0 || ftruncate(fd, size) != 0)
            err(1, "%s", path);
        Entry *journal = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        players[i] = (Player){journal, strtod(argv[2], NULL), {7, 7, i}};
        pthread_create(&threads[i], NULL, play, &players[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int state = 0; state < STATES; state++)
        printf("%s %f\n", NAMES[state], players[0].true_j[state] + players[1].true_j[state]);
    return 0;
}
