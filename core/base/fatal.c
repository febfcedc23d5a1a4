#include "core/base/fatal.h"

#include "core/base/no_cancel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fx__fatal(const char *what, int error) {
    fx__disable_cancel();
    fprintf(stderr, "fastexec: %s%s%s\n", what, error ? ": " : "", error ? strerror(error) : "");
    abort();
}
