/* C++ tasks that wait while exceptions are about. Each takes a number of its own, and returns 0 if
 * it saw its own exceptions and no others. */
#ifndef TESTS_EXCEPTIONS_REQUESTS_H
#define TESTS_EXCEPTIONS_REQUESTS_H

#include <fastexec/fastexec.h>

FX_BEGIN_DECLS

int wait_with_none(void *number);
int wait_while_unwinding(void *number);
int wait_in_handlers(void *number);

FX_END_DECLS

#endif
