/* Statistics, metrics and sizing for a queue, which has no workers of its own. */
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

#include <stdlib.h>
#include <string.h>

static fx_executor *queue_on(fx_executor *parent, bool sampling) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.name = "orders";
    config.sampling = sampling;
    fx_executor *queue = NULL;
    CHECK(fx_executor_create_queue(&queue, parent, &config) == 0);
    return queue;
}

/* The caller frees the text. */
static char *scrape(fx_executor *const *executors, size_t count) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    CHECK(fx_write_prometheus(out, executors, count) == 0);
    fclose(out);
    return text;
}

TEST(a_queue_has_its_own_tasks_and_its_parent_has_the_workers) {
    fx_executor *parent = make_either(1, NULL), *queue = queue_on(parent, false);
    gate g;
    gate_init(&g);
    occupy(queue, &g, 1);
    assert_int_equal(fx_executor_execute(queue, do_nothing, NULL), 0);
    fx_sleep(FX_MS(1));

    fx_worker_stats worker = {.worker = -1};
    assert_int_equal(fx_executor_get_worker_stats(queue, &worker, 1), 0);
    assert_int_equal(worker.worker, -1);
    assert_int_equal(fx_executor_get_worker_stats(parent, &worker, 1), 1);
    assert_int_equal(worker.state, FX_WORKER_BUSY);
    assert_true(worker.running_time >= FX_MS(1));

    char *text = scrape((fx_executor *[]){queue, parent}, 2);
    assert_non_null(strstr(text, "\nfastexec_tasks_active{pool=\"orders\"} 1\n"));
    assert_non_null(strstr(text, "\nfastexec_tasks_queued{pool=\"orders\"} 1\n"));
    assert_non_null(strstr(text, "\nfastexec_threads{pool=\"orders\"} 0\n"));
    assert_non_null(strstr(text, "_running_seconds{pool=\"fastexec\",worker=\"0\"} "));
    assert_null(strstr(text, "pool=\"orders\",worker="));
    free(text);

    gate_open(&g, 1);
    assert_int_equal(fx_executor_destroy(parent), 0);
    text = scrape(&queue, 1);
    assert_non_null(strstr(text, "\nfastexec_tasks_completed_total{pool=\"orders\"} 2\n"));
    free(text);
    fx_executor_destroy(queue);
}

static void release_if_named(const fx_stall *stall, void *g) {
    if (stall->task && strcmp(stall->task, "charge") == 0)
        gate_open(g, 1);
}

TEST(the_parents_stall_hook_names_a_queues_task) {
    gate g;
    gate_init(&g);
    fx_executor_config threads = fx_preset_single(1);
    fx_fiber_config fibers = on_carriers(1);
    threads.on_stall = fibers.on_stall = release_if_named;
    threads.stall_threshold = fibers.stall_threshold = FX_MS(1);
    threads.context = fibers.context = &g;
    fx_executor *parents[] = {make(threads), make_fibers(fibers)};
    for (int i = 0; i < 2; i++) {
        fx_executor *outer = queue_on(parents[i], false), *inner = queue_on(outer, false);
        fx_future *future = NULL;
        fx_task task = {.run = gate_task, .arg = &g, .name = "charge"};
        assert_int_equal(fx_executor_submit_task(inner, &task, &future), 0);
        assert_int_equal(finish(future), 0);
        fx_executor_destroy(inner);
        fx_executor_destroy(outer);
        fx_executor_destroy(parents[i]);
    }
}

static int wait_a_millisecond(void *unused) {
    return fx_sleep(FX_MS(1));
}

static int measure(fx_executor *parent, bool sampling, fx_workload *workload) {
    fx_executor *queue = queue_on(parent, sampling);
    for (int i = 0; i < 4; i++)
        CHECK(finish(submit_run(queue, wait_a_millisecond, NULL)) == 0);
    int error = fx_executor_measure_workload(queue, workload);
    fx_executor_destroy(queue);
    fx_executor_destroy(parent);
    return error;
}

TEST(a_queues_workload_is_measured_if_it_samples_on_threads) {
    fx_workload workload = FX_WORKLOAD_INIT;
    assert_int_equal(measure(make(fx_preset_single(1)), false, &workload), -ENODATA);
    assert_non_null(strstr(fx_error_detail(), "sampling"));
    assert_int_equal(measure(make_fibers(on_carriers(1)), true, &workload), -ENODATA);
    assert_non_null(strstr(fx_error_detail(), "fibers"));
    assert_int_equal(measure(make(fx_preset_single(1)), true, &workload), 0);
    assert_true(workload.compute > 0 && workload.compute + workload.wait >= FX_MS(1));
    fx_sizing sizing;
    assert_int_equal(fx_advise_sizing(&workload, &sizing), 0);
}

int main(void) {
    const struct CMUnitTest on_both[] = {
        cmocka_unit_test(a_queue_has_its_own_tasks_and_its_parent_has_the_workers),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parents_stall_hook_names_a_queues_task),
        cmocka_unit_test(a_queues_workload_is_measured_if_it_samples_on_threads),
    };
    return RUN_ON_BOTH_KINDS(on_both) + cmocka_run_group_tests(tests, NULL, NULL);
}
