#include "bench/harness/roster.h"

#include "bench/harness/child.h"
#include "bench/harness/text.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *own_path(void) {
    static char path[PATH_MAX];
    BENCH_REQUIRE(realpath("/proc/self/exe", path));
    return path;
}

static json_t *path_among_drivers(const char *name) {
    const char *self = own_path();
    return json_sprintf("%.*s/drivers/%s", (int)(strrchr(self, '/') - self), self, name);
}

static void add_driver(json_t *roster, const char *path, bool peer, const bench_options *options) {
    json_auto_t *command = peer ? json_pack("[s]", path) : json_pack("[ss]", path, SERVE_FLAG);
    char *of_peer[] = {(char *)path, "--list", NULL};
    char *of_self[] = {(char *)path, SERVE_FLAG, "--list", NULL};
    const int64_t patience = 20000000000;
    child driver = child_start(peer ? of_peer : of_self, 0);
    for (char line[256]; child_read_line(&driver, line, sizeof line, patience);) {
        json_auto_t *words = split_words(line);
        const char *workload;
        const char *name;
        if (json_unpack(words, "[ss!]", &workload, &name) != 0)
            bench_fail("%s --list must print WORKLOAD CONTENDER, not: %s", path, line);
        if (!options->only || matches_any(options->only, name))
            json_array_append_new(roster, json_pack("{ss ss sb sO}", "workload", workload, "name",
                                                    name, "peer", peer, "command", command));
    }
    if (child_finish(&driver, patience) != 0)
        bench_fail("%s --list failed", path);
}

static void add_peers(json_t *roster, const bench_options *options) {
    json_auto_t *folder = path_among_drivers("");
    struct dirent **files = NULL;
    int count = scandir(json_string_value(folder), &files, NULL, alphasort);
    size_t drivers = 0;
    for (int i = 0; i < count; i++) {
        json_auto_t *path = path_among_drivers(files[i]->d_name);
        if (files[i]->d_name[0] != '.' && access(json_string_value(path), X_OK) == 0) {
            add_driver(roster, json_string_value(path), true, options);
            drivers++;
        }
        free(files[i]);
    }
    free(files);
    if (drivers == 0)
        bench_fail("no peer has been built; run bench/peers/setup");
}

json_t *roster_load(const bench_options *options) {
    json_t *roster = json_array();
    add_driver(roster, own_path(), false, options);
    if (options->peers)
        add_peers(roster, options);
    if (options->only && json_array_size(roster) == 0)
        bench_fail("no contender matches '%s'; see fxbench --list (peers need --peers)",
                   options->only);
    return roster;
}

json_t *roster_select(const json_t *roster, const bench_scenario *scenario) {
    json_t *chosen = json_array();
    for (size_t i = 0; i < json_array_size(roster); i++) {
        json_t *entry = json_array_get(roster, i);
        const char *name = text_at(entry, "name");
        if (strcmp(text_at(entry, "workload"), scenario->workload) == 0 &&
            matches_any(scenario->only, name) && !matches_any(scenario->without, name))
            json_array_insert(chosen, strcmp(name, "fastexec") ? json_array_size(chosen) : 0,
                              entry);
    }
    return chosen;
}

json_t *roster_skipped(void) {
    json_auto_t *path = path_among_drivers("skipped.txt");
    json_t *lines = json_array();
    FILE *file = fopen(json_string_value(path), "r");
    if (!file)
        return lines;
    for (char line[256]; fgets(line, sizeof line, file);)
        json_array_append_new(lines, json_stringn(line, strcspn(line, "\n")));
    fclose(file);
    return lines;
}
