/* Calls the region API as its arguments say:
 *
 *     +NAME  -NAME   begin, end            =UNITS    work
 *     !COMMAND       run a shell command   ?         print the energy so far
 *     fork ... exit  a child, awaited      threads   eight threads, each with 1000 nested regions
 *     recurse        two regions that call each other 5000 deep
 *     names          10000 different names crash     die of SIGSEGV
 *     spawn ... done  another thread does these, while this one goes on     join  waits for it
 */
#include <errno.h>
#include <joulery.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *nest(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        joulery_region_begin("thread-outer");
        joulery_region_begin("thread-inner");
        joulery_work(1);
        joulery_region_end("thread-inner");
        joulery_region_end("thread-outer");
    }
    return unused;
}

static void run_threads(void)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, nest, NULL);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
}

static void recurse(int depth)
{
    const char *name = depth % 2 ? "odd" : "even";
    joulery_region_begin(name);
    if (depth > 1)
        recurse(depth - 1);
    joulery_region_end(name);
}

static void use_many_names(void)
{
    char name[32];
    for (int i = 0; i < 10000; i++) {
        snprintf(name, sizeof name, "step %d", i);
        joulery_region_begin(name);
        joulery_region_end(name);
    }
}

/* Returns whether the call kept errno. */
static int call(const char *word)
{
    double units = strtod(word + 1, NULL);
    errno = EDOM;
    if (*word == '+')
        joulery_region_begin(word + 1);
    else if (*word == '-')
        joulery_region_end(word + 1);
    else
        joulery_work(units);
    return errno == EDOM;
}

static char **skip_to(char **words, const char *last)
{
    while (words[1] && strcmp(*words, last) != 0)
        words++;
    return words;
}

static void *follow(void *script)
{
    pthread_t thread = 0;
    for (char **words = script; *words && strcmp(*words, "done") != 0; words++) {
        const char *word = *words;
        if (strchr("+-=", *word) && !call(word))
            _exit(3);
        if (*word == '!' && system(word + 1) != 0) // NOLINT(cert-env33-c)
            _exit(4);
        if (*word == '?')
            printf("%f\n", joulery_energy_j());
        if (strcmp(word, "threads") == 0)
            run_threads();
        if (strcmp(word, "recurse") == 0)
            recurse(5000);
        if (strcmp(word, "names") == 0)
            use_many_names();
        if (strcmp(word, "crash") == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0)
            raise(SIGSEGV);
        if (strcmp(word, "exit") == 0)
            _exit(0);
        if (strcmp(word, "fork") == 0 && fork() > 0) {
            wait(NULL);
            words = skip_to(words, "exit");
        }
        if (strcmp(word, "spawn") == 0 && pthread_create(&thread, NULL, follow, words + 1) == 0)
            words = skip_to(words, "done");
        if (strcmp(word, "join") == 0)
            pthread_join(thread, NULL);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    setvbuf(stdout, NULL, _IONBF, 0);
    follow(argv + 1);
    return 0;
}
