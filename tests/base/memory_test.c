/* What mappings keep resident, also with huge pages, locked memory, or no mappings to spare. */
#include "core/base/memory.h"

#include "core/fiber/stacks.h"
#include "tests/support/check.h"

#include <fastexec/time.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE = 4 << 20,
    STACK_SIZE = 64 << 10,
    STACKS = 9
};

static bool refusing_unmaps;

int munmap(void *addr, size_t len) {
    if (!refusing_unmaps)
        return (int)syscall(SYS_munmap, addr, len);
    errno = ENOMEM;
    return -1;
}

static size_t resident_bytes(char *start, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = 0;
    for (char *at = start; at < start + size; at += page) {
        unsigned char state;
        bytes += mincore(at, page, &state) == 0 && state & 1 ? page : 0;
    }
    return bytes;
}

/* Whether the kernel lists this among the VmFlags of the address's mapping. */
static bool has_flag(const void *address, const char *flag) {
    FILE *maps = fopen("/proc/self/smaps", "r");
    assert_non_null(maps);
    bool inside = false, found = false;
    for (char line[512], *rest; fgets(line, sizeof line, maps);) {
        uintptr_t start = strtoul(line, &rest, 16);
        if (*rest == '-')
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, NULL, 16);
        else if (inside && strncmp(line, "VmFlags:", 8) == 0)
            found = strstr(line, flag);
    }
    fclose(maps);
    return found;
}

/* qemu-user ignores advice. */
static void skip_under_qemu(void) {
#ifdef UNDER_QEMU
    skip();
#endif
}

static void a_mapping_never_gets_huge_pages(void **state) {
    skip_under_qemu();
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        skip();
    char *pages = fx__map(SIZE);
    assert_true(has_flag(pages, " nh"));
    pages[SIZE / 2] = 1;
    assert_int_equal(resident_bytes(pages, SIZE), sysconf(_SC_PAGESIZE));
    fx__unmap(pages, SIZE);
}

static void a_mapping_that_cannot_be_removed_gives_back_its_memory(void **state) {
    skip_under_qemu();
    char *pages = memset(fx__map(SIZE), 1, SIZE);
    refusing_unmaps = true;
    fx__unmap(pages, SIZE);
    refusing_unmaps = false;
    assert_int_equal(resident_bytes(pages, SIZE), 0);
    fx__unmap(pages, SIZE);
}

static void locked_stacks_cost_memory_in_proportion_to_their_number(void **state) {
    skip_under_qemu();
    /* Sanitizers accept the call and lock nothing. */
    char *probe = mlockall(MCL_FUTURE) == 0 ? fx__map(SIZE) : NULL;
    bool locks = probe && has_flag(probe, " lo");
    bool discards = locks && madvise(probe, SIZE, 24 /* MADV_DONTNEED_LOCKED */) == 0;
    if (probe)
        fx__unmap(probe, SIZE);
    if (!locks)
        skip();
    fx_stacks stacks = {0};
    fx__stacks_init(&stacks, STACK_SIZE, sizeof(fx_stack));
    for (size_t taken = 1; taken <= STACKS; taken++) {
        fx_stack *stack = fx__stacks_take(&stacks);
        assert_non_null(stack);
        assert_in_range(stacks.slots, taken, 2 * taken - 1);
        assert_int_equal(resident_bytes(stack->bottom, STACK_SIZE), STACK_SIZE);
        char *guard = stack->bottom - stacks.guard_size;
        assert_true(!discards || resident_bytes(guard, stacks.guard_size) == 0);
    }
    fx__stacks_destroy(&stacks);
}

static int64_t review(fx_stacks *stacks) {
    stacks->review_at = 0;
    return fx__stacks_trim(stacks);
}

static void a_lasting_task_sheds_the_pages_that_an_earlier_one_touched(void **state) {
    skip_under_qemu();
    fx_stacks stacks = {0};
    fx__stacks_init(&stacks, STACK_SIZE, sizeof(fx_stack));
    fx_stack *stack = fx__stacks_take(&stacks);
    char *last_page = stack->bottom + STACK_SIZE;
    void *sp = last_page + 256;
    fx__stacks_serve(&stacks, stack, &sp);
    assert_int_equal(review(&stacks), FX_FOREVER);

    /* The next task gets the stack from the free list, and the one after follows straight on. */
    fx__stacks_give(&stacks, stack);
    assert_ptr_equal(fx__stacks_take(&stacks), stack);
    for (int task = 0; task < 2; task++) {
        memset(stack->bottom, 1, (size_t)(stack->top - stack->bottom));
        fx__stacks_serve(&stacks, stack, &sp);
        review(&stacks);
        assert_int_equal(resident_bytes(stack->bottom, STACK_SIZE), STACK_SIZE);
        review(&stacks);
        assert_int_equal(resident_bytes(stack->bottom, STACK_SIZE), 0);
        assert_int_equal(*last_page, 1);
        assert_int_equal(review(&stacks), FX_FOREVER);
    }

    fx__stacks_serve(&stacks, stack, &sp);
    fx__stacks_give(&stacks, stack);
    assert_int_equal(review(&stacks), FX_FOREVER);
    fx__stacks_destroy(&stacks);
}

static int unlock(void **state) {
    return munlockall();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mapping_never_gets_huge_pages),
        cmocka_unit_test(a_mapping_that_cannot_be_removed_gives_back_its_memory),
        cmocka_unit_test_teardown(locked_stacks_cost_memory_in_proportion_to_their_number, unlock),
        cmocka_unit_test(a_lasting_task_sheds_the_pages_that_an_earlier_one_touched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
