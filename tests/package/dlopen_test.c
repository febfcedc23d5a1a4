/* The library as a plugin host uses it: loaded, used and closed, over and over. */
#include "tests/support/check.h"

#include <dlfcn.h>
#include <fastexec/fastexec.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LOADED(library, function) ((__typeof__(&function))find(library, #function))

static void *find(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    CHECK(symbol);
    return symbol;
}

static int count_run(void *runs, void **result) {
    ++*(atomic_int *)runs;
    return 0;
}

static void *load_use_and_close(void *runs) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    CHECK(library);

    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.pinning = FX_PIN_SPREAD;
    fx_executor *executor;
    fx_future *future;
    CHECK(LOADED(library, fx_executor_create)(&executor, &config) == 0);
    CHECK(LOADED(library, fx_executor_submit)(executor, count_run, runs, &future) == 0);
    CHECK(LOADED(library, fx_future_get)(future, FX_FOREVER, NULL) == 0);
    LOADED(library, fx_future_release)(future);
    CHECK(LOADED(library, fx_executor_destroy)(executor) == 0);

    fx_forkjoin *pool;
    CHECK(LOADED(library, fx_forkjoin_create)(&pool, NULL) == 0);
    CHECK(LOADED(library, fx_forkjoin_destroy)(pool) == 0);

    CHECK(dlclose(library) == 0);
    return NULL;
}

static long thread_count(void) {
    struct stat tasks;
    assert_int_equal(stat("/proc/self/task", &tasks), 0);
    return (long)tasks.st_nlink - 2;
}

/* The kernel lists a thread for a moment after it has been joined. */
static void assert_no_thread_is_left(void) {
    time_t deadline = time(NULL) + 20;
    while (thread_count() > 1 && time(NULL) < deadline)
        sched_yield();
    assert_int_equal(thread_count(), 1);
}

static void loading_and_closing_in_a_loop_leaves_no_thread(void **state) {
    atomic_int runs = 0;
    for (int round = 0; round < 100; round++)
        load_use_and_close(&runs);
    assert_int_equal(runs, 100);
    assert_no_thread_is_left();
}

static void a_thread_that_used_the_library_may_exit_after_it_is_closed(void **state) {
    atomic_int runs = 0;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, load_use_and_close, &runs), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(runs, 1);
    assert_no_thread_is_left();
}

static void *run_plugin(void *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin);
    int (*run)(void) = find(plugin, "plugin_run");
    CHECK(run() == 0);
    CHECK(dlclose(plugin) == 0);
    return NULL;
}

/* One plugin leaves only a thread-exit destructor behind, and the other leaves workers. Each has a
 * process of its own, because glibc has room for the thread-locals of only two copies. */
static void a_plugin_that_links_the_static_library_stays_mapped(void **state) {
    char *plugins[] = {PROMISE_PLUGIN, POOL_PLUGIN};
    for (size_t i = 0; i < sizeof plugins / sizeof *plugins; i++) {
        pid_t child = fork();
        if (child == 0) {
            pthread_t thread;
            CHECK(pthread_create(&thread, NULL, run_plugin, plugins[i]) == 0);
            CHECK(pthread_join(thread, NULL) == 0);
            CHECK(dlopen(plugins[i], RTLD_NOW | RTLD_NOLOAD));
            _exit(0);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loading_and_closing_in_a_loop_leaves_no_thread),
        cmocka_unit_test(a_thread_that_used_the_library_may_exit_after_it_is_closed),
        cmocka_unit_test(a_plugin_that_links_the_static_library_stays_mapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
