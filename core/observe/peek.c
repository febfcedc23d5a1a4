#include "core/observe/peek.h"

#include "core/base/fence.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096
};

/* An aligned word is read whole on every processor that we support. */
#define RACY __attribute__((no_sanitize("thread"), noinline))

RACY void *fx__peek_pointer(const volatile void *address) {
    return *(void *const volatile *)address;
}

RACY uint32_t fx__peek_word(const volatile void *address) {
    return *(const volatile uint32_t *)address;
}

RACY bool fx__peek_flag(const volatile bool *address) {
    return *address;
}

/* The kernel gives an error where we would fault. It copies a piece whole or not at all, and the
 * text may end just before a page that is not there. */
static bool copy_text(char *to, size_t size, char *from) {
    size_t first = MIN(size, SMALLEST_PAGE - (uintptr_t)from % SMALLEST_PAGE);
    struct iovec whole = {to, size}, pieces[] = {{from, first}, {from + first, size - first}};
    return syscall(SYS_process_vm_readv, gettid(), &whole, 1L, pieces, 2L, 0L) > 0;
}

bool fx__peek_name(const char *const *name, char quoted[static FX_QUOTED_SIZE]) {
    char text[FX_QUOTED_SIZE] = "";
    char *address = fx__peek_pointer(name);
    if (!address || !copy_text(text, sizeof text - 1, address))
        return false;
    fx__full_fence();
    fx__quote(quoted, "", text);
    return fx__peek_pointer(name) == address;
}
