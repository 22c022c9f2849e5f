/* OpenMP's constructs, a known number of times each. The tests find lines by their comments. */
#include <joulery.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static volatile int three = 3; /* keeps loops from being unrolled */

static long loops_and_barriers(void)
{
    long sum = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (int pass = 0; pass < 10 * three; pass++) {
#pragma omp parallel num_threads(3) /* PARALLEL */
        {
#pragma omp for schedule(dynamic) reduction(+ : sum) nowait
            for (int i = 0; i < 100; i++)
                sum += i;
#pragma omp barrier  /* BARRIER */
#pragma omp critical /* CRITICAL */
            sum++;
#pragma omp barrier
            omp_set_lock(&lock); /* LOCK */
            sum++;
            omp_unset_lock(&lock);
        }
    }
    return sum;
}

static long combined(void)
{
    long values[100] = {0}, sum = 0;
#pragma omp parallel for schedule(dynamic, 3) num_threads(2) /* COMBINED */
    for (int i = 5; i < 95; i += 2)
        values[i] = i;
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        values[0] = 1000;
#pragma omp section
        values[2] = 2000;
    }
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp single
    for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+ : sum)
        sum += values[i];
    }
    return sum;
}

static long nesting(void)
{
    long count = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) /* OUTER */
    for (int i = 0; i < three; i++) {
#pragma omp parallel num_threads(2) /* INNER */
        {
            joulery_region_begin("innermost");
#pragma omp atomic
            count++;
            joulery_region_end("innermost");
        }
    }
    return count;
}

/* Only the first two levels have teams. */
static long descend(int depth)
{
    long count = 1;
#pragma omp parallel num_threads(2) /* RECURSIVE */
    if (omp_get_thread_num() == 0 && depth > 1)
        count += descend(depth - 1);
    return count;
}

static long fibonacci(int n)
{
    if (n < 2)
        return n;
    long a, b;
#pragma omp task shared(a) untied /* UNTIED */
    a = fibonacci(n - 1);
#pragma omp task shared(b) /* TIED */
    b = fibonacci(n - 2);
#pragma omp taskwait /* TASKWAIT */
    return a + b;
}

static long tasks(void)
{
    long result = 0, sum = 0, late = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        result = fibonacci(12);
#pragma omp taskloop num_tasks(7) reduction(+ : sum) /* TASKLOOP */
        for (int i = 0; i < 1000; i++)
            sum += i;
        omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : late) shared(late) /* DETACHED */
        late = 1;
#pragma omp task depend(inout : late) shared(late)
        late *= 5;
        omp_fulfill_event(event);
#pragma omp taskwait
    }
    return result + sum + late;
}

static long target(void)
{
    long sum = 0, later = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
    for (int i = 0; i < 1000; i++)
        sum += i;
#pragma omp target nowait depend(out : later) map(tofrom : later)
    for (int i = 0; i < 1000; i++)
        later += i;
#pragma omp taskwait
    return sum + later;
}

int main(void)
{
    printf("%d CPUs, %d places\n", omp_get_num_procs(), omp_get_num_places());
    joulery_region_begin("all");
    printf("%ld\n", loops_and_barriers());
    printf("%ld\n", combined());
    printf("%ld\n", nesting());
    printf("%ld\n", descend(1000));
    printf("%ld\n", tasks());
    printf("%ld\n", target());
    joulery_region_end("all");
    return 0;
}
