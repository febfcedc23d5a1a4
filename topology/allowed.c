#include "topology/allowed.h"

#include <stdlib.h>
#include <unistd.h>

/* NULL unless the program links an OpenMP runtime. */
__attribute__((weak)) int omp_get_num_places(void);
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int *cpus);
__attribute__((weak)) int kmp_get_blocktime(void); /* LLVM's and Intel's only */

static int count_places(void) {
    /* Asking LLVM's runtime would start it, and it would then bind the caller. */
    bool is_libgomp = omp_get_num_places && omp_get_place_num_procs && omp_get_place_proc_ids &&
                      !kmp_get_blocktime;
    return is_libgomp ? omp_get_num_places() : 0;
}

/* Empty without memory. */
static fx_cpu_mask read_place(int place) {
    fx_cpu_mask mask = {0};
    int count = omp_get_place_num_procs(place);
    int *cpus = malloc((size_t)count * sizeof *cpus);
    if (!cpus)
        return mask;
    omp_get_place_proc_ids(place, cpus);
    for (int i = 0; i < count; i++)
        fx__mask_add(&mask, (unsigned)cpus[i]);
    free(cpus);
    return mask;
}

/* Under OMP_PROC_BIND, libgomp divides the CPUs that the process started with into places, and
 * binds the main thread to the first of them before main(). */
static void undo_openmp_binding(fx_cpu_mask *mask) {
    fx_cpu_mask all = {0};
    bool is_bound = false;
    for (int place = count_places(); place-- > 0;) {
        fx_cpu_mask cpus = read_place(place);
        is_bound |= fx__mask_equal(&cpus, mask);
        CPU_OR_S(sizeof all, all.bits, all.bits, cpus.bits);
    }
    if (is_bound)
        *mask = all;
}

static void assume_online_cpus(fx_cpu_mask *mask) {
    *mask = (fx_cpu_mask){0};
    fx__mask_add(mask, 0);
    for (long cpu = sysconf(_SC_NPROCESSORS_ONLN) - 1; cpu > 0; cpu--)
        fx__mask_add(mask, (unsigned)cpu);
}

void fx__allowed_cpus(pid_t thread, fx_cpu_mask *mask) {
    if (sched_getaffinity(thread, sizeof *mask, mask->bits) == 0)
        undo_openmp_binding(mask);
    else
        assume_online_cpus(mask);
}
