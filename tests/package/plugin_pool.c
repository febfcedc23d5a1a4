/* A plugin that leaves the shared pool's workers running. */
#include <fastexec/fastexec.h>

static void do_nothing(size_t begin, size_t end, void *unused) {
}

int plugin_run(void) {
    return fx_parallel_for(NULL, 0, 1000, 1, do_nothing, NULL);
}
