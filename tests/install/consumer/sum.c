#include <joulery.h>
#include <joulery/loop.h>

#define N 20000000

static int add(size_t begin, size_t end, void *total)
{
    for (size_t i = begin; i < end; i++)
        *(volatile double *)total += 1;
    return 0;
}

int main(void)
{
    double total = 0;
    JouleryLoop *loop = joulery_loop_new(JOULERY_ADAPTIVE, JOULERY_MIN_TIME);
    joulery_loop_add_device(loop, "cpu", add, &total);
    joulery_region_begin("sum");
    int status = joulery_loop_run(loop, N);
    joulery_region_end("sum");
    joulery_loop_free(loop);
    return status != 0 || total != N;
}
