#include "tests/support/service_kit.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

static fx_executor *named(const char *name, int64_t capacity) {
    fx_executor_config config = fx_preset_fixed(2, capacity);
    config.name = name;
    return make(config);
}

/* Destroys the pools. The caller frees the text. */
static char *scrape_pools(fx_executor **pools, size_t count) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    CHECK(fx_write_prometheus(out, pools, count) == 0);
    fclose(out);
    for (size_t i = 0; i < count; i++)
        fx_executor_destroy(pools[i]);
    return text;
}

static char *scrape(void) {
    fx_executor *pools[] = {named("say \"hi\"\\\nup 1", 7),
                            named("caf\xc3\xa9 \xff\xed\xa0\x80\xc0\xaf\xe2\x82", 7),
                            named("twin", FX_UNBOUNDED),
                            named("twin", 7),
                            named("twin\"", 7),
                            named("", 7),
                            named("twin", 9),
                            NULL};
    size_t count = sizeof pools / sizeof(fx_executor *);
    CHECK(fx_executor_create_fibers(&pools[count - 1], NULL) == 0);
    CHECK(fx_executor_prestart(pools[0]) == 1 && fx_executor_prestart(pools[3]) == 1);
    for (int i = 0; i < 3; i++)
        CHECK(finish(submit_run(pools[2], do_nothing, NULL)) == 0);
    return scrape_pools(pools, count);
}

TEST(every_pool_has_its_own_series_and_names_stay_text) {
    static const char *const lines[] = {
        "\nfastexec_queue_capacity{pool=\"say \\\"hi\\\"\\\\\\nup 1\"} 7\n",
        "\nfastexec_threads_max{pool=\"caf\xc3\xa9 \xef\xbf\xbd\xef\xbf\xbd",
        "\nfastexec_queue_capacity{pool=\"twin\"} +Inf\n",
        "\nfastexec_tasks_completed_total{pool=\"twin\"} 3\n",
        "\nfastexec_tasks_completed_total{pool=\"twin\",copy=\"2\"} 0\n",
        "\nfastexec_queue_capacity{pool=\"twin\",copy=\"3\"} 9\n",
        "\nfastexec_tasks_completed_total{pool=\"twin\\\"\"} 0\n",
        "\nfastexec_task_wall_seconds_bucket{pool=\"twin\",le=\"+Inf\"} ",
        "\nfastexec_timers_due{pool=\"twin\"} 0\n",
        "\nfastexec_worker_seconds_total{pool=\"twin\",worker=\"1\",state=\"searching\"} ",
        "\nfastexec_worker_fibers{pool=\"say \\\"hi\\\"\\\\\\nup 1\",worker=\"0\"} 0\n",
        "\nfastexec_worker_fibers{pool=\"twin\",copy=\"2\",worker=\"0\"} 0\n",
        "\nfastexec_task_cpu_seconds_bucket{pool=\"fastexec\",le=\"128e-9\"} 0\n",
    };
    char *text = scrape();
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        if (!strstr(text, lines[i]))
            fail_msg("missing: %s", lines[i]);
    free(text);
}

TEST(a_long_name_is_written_whole) {
    char name[3000] = "", line[3100];
    memset(name, 'x', sizeof name - 1);
    char *text = scrape_pools((fx_executor *[]){named(name, 7)}, 1);
    snprintf(line, sizeof line, "\nfastexec_queue_capacity{pool=\"%s\"} 7\n", name);
    assert_non_null(strstr(text, line));
    free(text);
}

TEST(promtool_accepts_the_text) {
    enum {
        NOT_INSTALLED = 127
    };
    char *text = scrape();
    signal(SIGPIPE, SIG_IGN);
    FILE *promtool = popen("promtool check metrics", "w"); // NOLINT(cert-env33-c)
    assert_non_null(promtool);
    fputs(text, promtool);
    free(text);
    int status = pclose(promtool);
    if (WEXITSTATUS(status) == NOT_INSTALLED)
        skip();
    assert_int_equal(status, 0);
}

TEST(a_stream_that_fails_and_bad_arguments_give_errors) {
    fx_executor *pools[] = {named("full", 1), NULL};
    FILE *out = fopen("/dev/full", "w");
    assert_int_equal(fx_write_prometheus(out, NULL, 0), 0);
    assert_int_equal(fx_write_prometheus(out, pools, 2), -EINVAL);
    assert_int_equal(fx_write_prometheus(out, NULL, 1), -EINVAL);
    assert_int_equal(fx_write_prometheus(NULL, pools, 1), -EINVAL);
    assert_int_equal(fx_write_prometheus(out, pools, 1), -ENOSPC);
    fclose(out);
    fx_executor_destroy(pools[0]);
}

/* Such a stream drops text without setting its error flag. */
TEST(a_memory_stream_that_cannot_grow_gives_an_error) {
    if (kit_rounds(100) != 100)
        skip(); /* sanitizers and emulators need address space of their own */
    static const char filler[4096];
    fx_executor *pool = named("short", 1);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(fseek(out, 64 << 20, SEEK_SET), 0);

    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_AS, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max}), 0);
    while (fwrite(filler, 1, sizeof filler, out) == sizeof filler) {
    }
    int error = fx_write_prometheus(out, &pool, 1);
    assert_int_equal(setrlimit(RLIMIT_AS, &usual), 0);

    assert_int_equal(error, -ENOMEM);
    fclose(out);
    free(text);
    fx_executor_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pool_has_its_own_series_and_names_stay_text),
        cmocka_unit_test(a_long_name_is_written_whole),
        cmocka_unit_test(promtool_accepts_the_text),
        cmocka_unit_test(a_stream_that_fails_and_bad_arguments_give_errors),
        cmocka_unit_test(a_memory_stream_that_cannot_grow_gives_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
