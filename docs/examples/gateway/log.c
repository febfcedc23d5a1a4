/* Log lines that say which request they belong to, whichever task writes them. */
#include "gateway.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char id_key;

int begin_request(void) {
    static _Atomic(uintptr_t) last_id;
    return fx_context_set(&id_key, (void *)++last_id, NULL);
}

unsigned long request_id(void) {
    return (uintptr_t)fx_context_get(&id_key);
}

static int write_line(void *line) {
    return fx_write(STDERR_FILENO, line, strlen(line), FX_SEC(1)) < 0;
}

void log_line(const char *format, ...) {
    char message[200], line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "request=%lu %s\n", request_id(), message);
    fx_shield(write_line, line); /* a subtask that has been interrupted may still say so */
}
