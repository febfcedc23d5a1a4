/* fxmodel: runs each model in a process of its own. */
#include "tests/model/engine/engine.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: fxmodel [OPTION]... [PREFIX]...\n"
    "Runs the models whose names start with a PREFIX, or all of them.\n"
    "  --effort X           multiply the number of runs by X\n"
    "  --seed N             try other schedules\n"
    "  --weaken SITE=ORDER  lower an ordering or leave out a call; stop at the first failure\n"
    "  --sites              only list the atomic operations, wakes and fences\n"
    "  --hits               say how often each model reaches each of those\n"
    "  --quiet              print no trace\n";

/* The linker defines these for each section named like an identifier. The build moves the variables
 * of the code under test into model_data. */
extern model_site __start_model_sites[], __stop_model_sites[];
extern char __start_model_data[], __stop_model_data[];

#define EACH_SITE(site)                                                                            \
    for (model_site *site = __start_model_sites; site < __stop_model_sites; site++)

static model *models, **models_end = &models;
static void (*current_body)(void);
static char *initial_data;

static double effort = 1;
static unsigned seed;
static bool lists_sites, lists_hits, weakens;

void model_register(model *entry) {
    *models_end = entry;
    models_end = &entry->next;
}

static size_t data_size(void) {
    return (size_t)(__stop_model_data - __start_model_data);
}

void run_begin(unsigned run) {
    memcpy(__start_model_data, initial_data, data_size());
    report_begin(run);
    schedule_begin((uint64_t)seed << 32 | run);
    heap_begin();
    threads_begin();
    memory_begin();
}

void run_end(void) {
    heap_check_leaks();
    memory_end();
}

static void *first_thread(void *unused) {
    current_body();
    threads_exit();
    return NULL;
}

/* ---- Sites */

/* An inline function has a copy of its sites in each file that uses it. */
static bool is_same_site(const model_site *a, const model_site *b) {
    return a->line == b->line && a->operation == b->operation && !strcmp(a->file, b->file) &&
           !strcmp(a->object, b->object);
}

static long site_number(const model_site *site) {
    const model_site *first = __start_model_sites;
    while (!is_same_site(first, site))
        first++;
    return first - __start_model_sites;
}

static void list_sites(void) {
    EACH_SITE(site) {
        if (site_number(site) == site - __start_model_sites)
            printf("site\t%ld\t%s\t%d\t%s\t%s\t%s\t%s\n", site_number(site), site->file, site->line,
                   site->function, report_operation(site->operation), site->object,
                   report_order(site->order));
    }
}

static void list_hits(const model *entry) {
    EACH_SITE(site) {
        if (site->hits)
            printf("hits\t%ld\t%s\t%" PRIu64 "\n", site_number(site), entry->name, site->hits);
    }
}

static int parse_order(const char *name) {
    for (int order = __ATOMIC_RELAXED; order <= __ATOMIC_SEQ_CST; order++)
        if (!strcmp(name, report_order(order)))
            return order;
    return -1;
}

static bool weaken(const char *text) {
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    int order = end != text && *end == '=' ? parse_order(end + 1) : -1;
    if (order < 0 || number >= (size_t)(__stop_model_sites - __start_model_sites))
        return false;
    EACH_SITE(site) {
        if (!is_same_site(site, &__start_model_sites[number]))
            continue;
        site->weakened = true;
        site->order = order;
        if (order == __ATOMIC_RELAXED || order == __ATOMIC_RELEASE)
            site->failure_order = __ATOMIC_RELAXED;
        else if (order != __ATOMIC_SEQ_CST && site->failure_order == __ATOMIC_SEQ_CST)
            site->failure_order = __ATOMIC_ACQUIRE;
    }
    return weakens = true;
}

/* ---- Running */

static void simulate(const model *entry) {
    unsigned runs = (unsigned)(entry->runs * effort);
    report_quiet |= entry->expected != MODEL_PASSED;
    current_body = entry->body;
    initial_data = malloc(data_size());
    REQUIRE(initial_data);
    memcpy(initial_data, __start_model_data, data_size());
    /* A model that must fail needs all of its runs. */
    relacy_simulate(first_thread, entry->expected != MODEL_PASSED ? entry->runs : runs ? runs : 1);
    if (lists_hits)
        list_hits(entry);
}

static model_verdict check(const model *entry) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        simulate(entry);
        exit(MODEL_PASSED);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
        return MODEL_CRASHED;
    return (model_verdict)WEXITSTATUS(status);
}

static bool passes(const model *entry) {
    static const char *const verdicts[] = {
        "passed",   "wrong result", "data race", "bad memory access", "leak",
        "deadlock", "livelock",     "too large", "crashed",
    };
    model_verdict verdict = check(entry);
    bool good = verdict == entry->expected;
    printf("%s\t%s\t%s\n", good ? "ok" : "FAILED", entry->name, verdicts[verdict]);
    return good;
}

static bool is_chosen(const model *entry, char **prefixes) {
    for (char **prefix = prefixes; *prefix; prefix++)
        if (!strncmp(entry->name, *prefix, strlen(*prefix)))
            return true;
    return !*prefixes;
}

static bool apply_option(int option) {
    char *end;
    switch (option) {
    case 'e':
        effort = strtod(optarg, &end);
        return !*end && effort > 0 && effort <= 10000;
    case 'n':
        seed = (unsigned)strtoul(optarg, &end, 10);
        return !*end;
    case 'w':
        return weaken(optarg);
    case 's':
        return lists_sites = true;
    case 'h':
        return lists_hits = true;
    case 'q':
        return report_quiet = true;
    default:
        return false;
    }
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"effort", required_argument, NULL, 'e'},
        {"seed", required_argument, NULL, 'n'},
        {"weaken", required_argument, NULL, 'w'},
        {"sites", no_argument, NULL, 's'},
        {"hits", no_argument, NULL, 'h'},
        {"quiet", no_argument, NULL, 'q'},
        {NULL, 0, NULL, 0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (!apply_option(option)) {
            fputs(usage, stderr);
            return 2;
        }
    }
    if (lists_sites) {
        list_sites();
        return 0;
    }
    unsigned chosen = 0, failed = 0;
    for (const model *entry = models; entry && !(weakens && failed); entry = entry->next) {
        if (is_chosen(entry, argv + optind)) {
            chosen++;
            failed += !passes(entry);
        }
    }
    if (!chosen)
        fputs("fxmodel: no model has such a name\n", stderr);
    return chosen ? failed > 0 : 2;
}
