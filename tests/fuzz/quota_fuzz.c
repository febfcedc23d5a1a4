/* Any cgroup files give a quota in range. The input is four files parted by '|': our groups, the
 * mounts, every period file and every other file. */
#include "tests/support/check.h"
#include "topology/cpus.h"
#include "topology/quota.h"

#include <stdlib.h>
#include <string.h>

enum {
    GROUPS,
    MOUNTS,
    PERIOD,
    QUOTA,
    FILES
};
static char *files[FILES];

static FILE *open_input(const char *path) {
    char *text = files[QUOTA];
    if (strcmp(path, "/proc/self/cgroup") == 0)
        text = files[GROUPS];
    else if (strcmp(path, "/proc/self/mountinfo") == 0)
        text = files[MOUNTS];
    else if (strstr(path, "cfs_period_us"))
        text = files[PERIOD];
    return text ? fmemopen(text, strlen(text), "r") : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size), *rest = text;
    for (int i = 0; i < FILES; i++)
        files[i] = strsep(&rest, "|");
    unsigned quota = fx__quota_read(open_input);
    CHECK(quota >= 1 && quota <= FX_MAX_CPUS);
    free(text);
    return 0;
}
