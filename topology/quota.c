#include "topology/quota.h"

#include "topology/cpus.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

/* Our place in the one hierarchy that has the cpu controller. */
typedef struct {
    fx_open_fn open_file;
    bool v1;
    char *path;
} cgroup;

static bool lists_cpu(char *names) {
    while (names)
        if (strcmp(strsep(&names, ",\n"), "cpu") == 0)
            return true;
    return false;
}

/* Lines are "id:controllers:path". A controller bound to v1 is absent from v2, so v1 wins. */
static void find_group(cgroup *group) {
    FILE *file = group->open_file("/proc/self/cgroup");
    if (!file)
        return;
    char *line = NULL;
    size_t size = 0;
    while (!group->v1 && getline(&line, &size, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        bool v2 = !*controllers;
        group->v1 = lists_cpu(controllers);
        if (group->v1 || v2) {
            free(group->path);
            group->path = strndup(rest, strcspn(rest, "\n"));
        }
    }
    free(line);
    fclose(file);
}

/* Reads up to two numbers. A missing one, "max" and v1's -1 all come out as not positive. */
static void read_numbers(const cgroup *group, const char *folder, const char *name,
                         long long numbers[2]) {
    char path[PATH_MAX], text[64];
    numbers[0] = numbers[1] = 0;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return;
    FILE *file = group->open_file(path);
    if (!file)
        return;
    if (fgets(text, sizeof text, file)) {
        char *end;
        numbers[0] = strtoll(text, &end, 10);
        numbers[1] = strtoll(end, NULL, 10);
    }
    fclose(file);
}

static unsigned quota_in(const cgroup *group, const char *folder) {
    long long numbers[2];
    read_numbers(group, folder, group->v1 ? "cpu.cfs_quota_us" : "cpu.max", numbers);
    long long quota = numbers[0], period = numbers[1];
    if (group->v1 && quota > 0) {
        read_numbers(group, folder, "cpu.cfs_period_us", numbers);
        period = numbers[0];
    }
    if (quota <= 0 || period <= 0 || quota / period >= FX_MAX_CPUS)
        return FX_MAX_CPUS;
    return (unsigned)((quota - 1) / period + 1);
}

/* The part of `path` below `root`, or NULL if it lies elsewhere. */
static const char *below(const char *path, const char *root) {
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0)
        return NULL;
    path += length;
    /* The kernel writes a group outside our cgroup namespace as "/../name". */
    if ((*path && *path != '/') || strncmp(path, "/../", 4) == 0 || strcmp(path, "/..") == 0)
        return NULL;
    return strcmp(path, "/") == 0 ? "" : path;
}

/* A mount shows the hierarchy from `root` down; in a container that is often our own group. */
static unsigned quota_under(const cgroup *group, const char *root, const char *mount_point) {
    const char *inside = below(group->path, root);
    char *folder;
    if (!inside || asprintf(&folder, "%s%s", mount_point, inside) < 0)
        return FX_MAX_CPUS;
    unsigned quota = quota_in(group, folder);
    char *groups = folder + strlen(mount_point);
    for (char *slash; (slash = strrchr(groups, '/'));) {
        *slash = '\0';
        unsigned parents = quota_in(group, folder);
        quota = MIN(quota, parents);
    }
    free(folder);
    return quota;
}

/* mountinfo writes white space and backslashes in paths as \ooo. */
static char *unescape(char *path) {
    char *out = path;
    for (const char *in = path; *in; out++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
            in += 4;
        } else {
            *out = *in++;
        }
    }
    *out = '\0';
    return path;
}

/* Lines are "id parent device root mount-point options [tags] - type source options". */
static unsigned quota_of_mount(const cgroup *group, char *line) {
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *mount_point = strsep(&line, " ");
    const char *type = group->v1 ? " - cgroup " : " - cgroup2 ";
    if (!line || !strstr(line, type) || (group->v1 && !lists_cpu(strrchr(line, ' ') + 1)))
        return FX_MAX_CPUS;
    return quota_under(group, unescape(root), unescape(mount_point));
}

unsigned fx__quota_read(fx_open_fn open_file) {
    cgroup group = {.open_file = open_file};
    find_group(&group);
    unsigned quota = FX_MAX_CPUS;
    FILE *mounts = group.path ? open_file("/proc/self/mountinfo") : NULL;
    if (mounts) {
        char *line = NULL;
        size_t size = 0;
        while (getline(&line, &size, mounts) > 0) {
            unsigned here = quota_of_mount(&group, line);
            quota = MIN(quota, here);
        }
        free(line);
        fclose(mounts);
    }
    free(group.path);
    return quota;
}

static FILE *open_real(const char *path) {
    return fopen(path, "rce"); /* c: not a cancellation point */
}

unsigned fx__quota(void) {
    /* Reading the files costs more than starting a thread, yet a container can be resized. One word
     * holds the second of the last reading above its result, so no lock is left held by a fork. */
    static _Atomic(uint64_t) last;
    struct timespec now = {0}; /* without a clock, the first reading stands */
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    uint64_t reading = atomic_load(&last);
    if (!reading || reading >> 16 != (uint64_t)now.tv_sec) {
        reading = (uint64_t)now.tv_sec << 16 | fx__quota_read(open_real);
        atomic_store(&last, reading);
    }
    return (uint16_t)reading;
}
