#include "bench/harness/saved.h"

#include "bench/harness/report.h"
#include "bench/harness/results.h"

#include <string.h>

json_t *saved_load(const char *path) {
    json_error_t error;
    json_t *document = json_load_file(path, 0, &error);
    if (!document)
        bench_fail("cannot read %s as JSON: %s", path, error.text);
    if (number_at(document, "fxbench") != SAVED_FORMAT ||
        !json_is_array(json_object_get(document, "results")))
        bench_fail("%s was not written by this fxbench's --save or --json", path);
    return document;
}

size_t saved_find(const json_t *rows, const json_t *row) {
    size_t i = 0;
    for (; i < json_array_size(rows); i++) {
        const json_t *other = json_array_get(rows, i);
        if (rows_share_step(row, other) &&
            strcmp(text_at(row, "metric"), text_at(other, "metric")) == 0)
            break;
    }
    return i;
}

static void merge(json_t *document, const char *path) {
    json_auto_t *later = saved_load(path);
    if (!json_equal(json_object_get(document, "machine"), json_object_get(later, "machine")))
        bench_fail("%s is from another machine or build; use fxbench compare", path);
    json_array_extend(json_object_get(document, "failures"), json_object_get(later, "failures"));
    json_t *rows = json_object_get(document, "results");
    const json_t *later_rows = json_object_get(later, "results");
    for (size_t i = 0; i < json_array_size(later_rows); i++) {
        json_t *row = json_array_get(later_rows, i);
        size_t index = saved_find(rows, row);
        if (index < json_array_size(rows))
            json_array_set(rows, index, row);
        else
            json_array_append(rows, row);
    }
}

int report_saved(char *const *paths, output_format format) {
    if (!paths[0])
        bench_fail("report takes one or more files written by --save");
    json_auto_t *document = saved_load(paths[0]);
    for (char *const *path = paths + 1; *path; path++)
        merge(document, *path);
    report_heading(document, format);
    report_rows(json_object_get(document, "results"), 0, format);
    report_ending(document, format);
    return 0;
}
