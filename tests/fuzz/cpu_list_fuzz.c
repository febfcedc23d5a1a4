/* Any text gives a list of allowed CPUs or a one-line reason. */
#include "tests/support/check.h"
#include "topology/cpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static uint16_t cpus[FX_MAX_CPUS];
    fx_cpu_mask allowed;
    memset(&allowed, 0xff, sizeof allowed);
    CPU_CLR_S(7, sizeof allowed, allowed.bits);

    char *text = strndup((const char *)data, size);
    char why[200] = "";
    int count = fx__cpu_list_parse(text, &allowed, cpus, why, sizeof why);
    free(text);

    if (count == -EINVAL)
        CHECK(*why && !strchr(why, '\n'));
    else
        CHECK(count >= 1 && count <= FX_MAX_CPUS);
    for (int i = 0; i < count; i++)
        CHECK(fx__mask_has(&allowed, cpus[i]));
    return 0;
}
