#include "bench/harness/chart.h"

#include "bench/harness/report.h"
#include "bench/harness/results.h"
#include "bench/harness/saved.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* The plot's coordinates are pixels from its top left corner. */
enum {
    WIDTH = 760,
    MARGIN = 14,
    BAR_START = 165,
    BAR_SPAN = 440,
    LINE = 20,
    PANEL_GAP = 14
};
enum {
    COMMAND_NOT_FOUND = 127
};

/* One very slow contender must not flatten the rest: bars stop at this multiple of the middle. */
static const double LONGEST_BAR = 4;

/* gnuplot takes single-quoted text literally, and ends a command at any newline. */
static void put_text(FILE *plot, const char *text, int x, int y, const char *style) {
    fputs("set label ' ", plot);
    for (; *text; text++) {
        if (*text == '\'')
            fputc('\'', plot);
        fputc(iscntrl((unsigned char)*text) ? ' ' : *text, plot);
    }
    fprintf(plot, "' at %d,%d front %s\n", x, y, style);
}

static int by_median(const void *left, const void *right) {
    double a = number_at(*(json_t *const *)left, "median");
    double b = number_at(*(json_t *const *)right, "median");
    return (a > b) - (a < b);
}

static void draw_bar(FILE *plot, const json_t *row, const json_t *contender, double full, int y) {
    const char *name = text_at(contender, "name");
    double median = number_at(contender, "median");
    int end = BAR_START + (int)fmax(1, BAR_SPAN * fmin(1, full > 0 ? median / full : 0));
    bool ours = strcmp(name, "fastexec") == 0;
    fprintf(plot, "set object rect from %d,%d to %d,%d fc rgb '%s' fs solid noborder\n", BAR_START,
            y - 7, end, y + 7, ours ? "#0b6bcb" : "#aab4bf");
    put_text(plot, name, BAR_START - 8, y, ours ? "right font 'sans Bold'" : "right");
    put_text(plot,
             label_of("%s%s", quantity_label(median, text_at(row, "unit")).text,
                      median > full ? " (bar cut)" : "")
                 .text,
             end + 6, y, ours ? "left font 'sans Bold'" : "left");
}

static int panel_height(const json_t *row) {
    return PANEL_GAP + LINE * (1 + (int)json_array_size(json_object_get(row, "contenders")));
}

static void draw_panel(FILE *plot, const json_t *row, int top) {
    const json_t *contenders = json_object_get(row, "contenders");
    size_t count = json_array_size(contenders);
    json_t **sorted = bench_alloc(count, sizeof(json_t *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(contenders, i);
    qsort(sorted, count, sizeof(json_t *), by_median);
    double full = fmin(number_at(sorted[count - 1], "median"),
                       LONGEST_BAR * number_at(sorted[count / 2], "median"));

    int y = top + PANEL_GAP + LINE / 2;
    put_text(plot, label_of("%s (%s)", text_at(row, "summary"), row_label(row).text).text, MARGIN,
             y - 2, "left font 'sans Bold'");
    for (size_t i = 0; i < count; i++)
        draw_bar(plot, row, sorted[i], full, y += LINE);
    free(sorted);
}

static void draw(FILE *plot, const json_t *rows, const json_t *machine) {
    int height = 2 * LINE;
    for (size_t i = 0; i < json_array_size(rows); i++)
        height += panel_height(json_array_get(rows, i));
    fprintf(plot,
            "set encoding utf8\n"
            "set terminal svg size %d,%d font 'sans,13' noenhanced background 'white'\n"
            "unset border; unset tics; unset key; set margins 0,0,0,0\n",
            WIDTH, height);
    int top = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        draw_panel(plot, json_array_get(rows, i), top);
        top += panel_height(json_array_get(rows, i));
    }
    label caption =
        label_of("Medians; shorter is better. %s, CPUs: %.0f.", text_at(machine, "processor"),
                 number_at(json_object_get(machine, "topology"), "cpus"));
    put_text(plot, caption.text, MARGIN, top + LINE, "left textcolor rgb '#59636e'");
    fprintf(plot, "plot [0:%d] [%d:0] -1 linecolor bgnd\n", WIDTH, height);
}

/* Our own variants would crowd a comparison with others. */
static json_t *without_variants(json_t *row) {
    json_t *contenders = json_object_get(row, "contenders");
    for (size_t i = json_array_size(contenders); i-- > 0 && row_best(row, BENCH_BEST_RIVAL);)
        if (matches_any("fastexec?*", text_at(json_array_get(contenders, i), "name")))
            json_array_remove(contenders, i);
    return row;
}

/* A bare scenario means its first metric; "SCENARIO:METRIC" means another. */
static void choose_rows(json_t *chosen, const json_t *rows, const char *pattern) {
    size_t before = json_array_size(chosen);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *scenario = text_at(row, "scenario");
        bool is_first = i == 0 || !rows_share_step(row, json_array_get(rows, i - 1));
        bool wanted =
            strchr(pattern, ':')
                ? matches_any(pattern, label_of("%s:%s", scenario, text_at(row, "metric")).text)
                : is_first && matches_any(pattern, scenario);
        if (wanted && json_array_size(json_object_get(row, "contenders")) > 0)
            json_array_append(chosen, without_variants(row));
    }
    if (json_array_size(chosen) == before)
        bench_fail("no saved result matches '%s'; give a whole name or a pattern", pattern);
}

int chart_saved(char *const *words) {
    if (!words[0])
        bench_fail("chart takes a file written by --save, then any scenarios to draw");
    json_auto_t *document = saved_load(words[0]);
    const json_t *rows = json_object_get(document, "results");
    json_auto_t *chosen = json_array();
    if (!words[1])
        choose_rows(chosen, rows, "*");
    for (char *const *pattern = words + 1; *pattern; pattern++)
        choose_rows(chosen, rows, *pattern);

    FILE *plot = popen("gnuplot", "w");
    BENCH_REQUIRE(plot);
    draw(plot, chosen, json_object_get(document, "machine"));
    int status = pclose(plot);
    if (WEXITSTATUS(status) == COMMAND_NOT_FOUND)
        bench_fail("charts need gnuplot (Debian: gnuplot-nox)");
    return status != 0;
}
