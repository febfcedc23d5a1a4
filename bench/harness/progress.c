#include "bench/harness/progress.h"

#include "bench/harness/text.h"

#include <stdio.h>
#include <unistd.h>

static label heading;

void progress_begin(const char *scenario, size_t index, size_t count) {
    heading = label_of("[%zu/%zu] %s", index + 1, count, scenario);
}

void progress_show(const char *contender, int round, int rounds) {
    if (!isatty(STDERR_FILENO))
        return;
    label stage = round ? label_of("round %d of %d", round, rounds) : label_of("warming up");
    fprintf(stderr, "\r\033[K%s: %s, %s", heading.text, stage.text, contender);
}

void progress_clear(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}
