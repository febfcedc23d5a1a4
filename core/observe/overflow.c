/* The handler that names a fiber which has overflowed its stack. It runs on the signal stack that
 * every carrier has, and calls only what is safe in a handler. */
#include "core/base/quote.h"
#include "core/fiber/carrier.h"

#include <fastexec/overflow.h>

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct sigaction earlier;
static uintptr_t signal_frame_size;

static uintptr_t stack_pointer(const ucontext_t *context) {
#ifdef __x86_64__
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#else
    return context->uc_mcontext.sp;
#endif
}

static bool is_between(uintptr_t address, const char *low, const char *high) {
    return address >= (uintptr_t)low && address < (uintptr_t)high;
}

/* In the middle of a switch the current fiber is already the next, so we go by the addresses. */
static fx_fiber *overflowed_fiber(const siginfo_t *info, const ucontext_t *context) {
    fx_carrier *carrier = fx__current ? fx__carrier_of(fx__current) : NULL;
    if (!carrier || info->si_code <= 0)
        return NULL;
    uintptr_t sp = stack_pointer(context);
    /* With SI_KERNEL, there may have been no room for the frame of some other signal's handler. */
    uintptr_t fault =
        info->si_code == SI_KERNEL ? sp - signal_frame_size : (uintptr_t)info->si_addr;
    fx_fiber *fiber = (fx_fiber *)fx__stacks_guarded_by(&carrier->stacks, fault);
    if (!fiber)
        return NULL;
    const char *guard = fiber->stack.bottom - carrier->stacks.guard_size;
    /* Otherwise it was a stray pointer. A large frame can take `sp` right past the guard. */
    return &fiber->waiter == fx__current || is_between(sp, guard, fiber->stack.top) ? fiber : NULL;
}

static char *append_number(char *out, size_t number) {
    if (number >= 10)
        out = append_number(out, number / 10);
    *out = (char)('0' + number % 10);
    return out + 1;
}

static void report(const fx_fiber *fiber) {
    char line[3 * FX_QUOTED_SIZE];
    char *end = stpcpy(line, "fastexec: task");
    end = fx__quote(end, " ", fiber->waiter.record.identity.name);
    end = fx__quote(end, " in pool ", fiber->carrier->worker.sched->settings.name);
    end = stpcpy(end, " overflowed its fiber's stack: stack_size is ");
    end = stpcpy(append_number(end, fiber->carrier->stacks.size), "\n");
    syscall(SYS_write, STDERR_FILENO, line, end - line); /* write() is a cancellation point */
}

static void restore_default(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static void call_earlier(siginfo_t *info, void *context) {
    if ((unsigned)earlier.sa_flags & SA_RESETHAND)
        restore_default();
    if (earlier.sa_flags & SA_SIGINFO)
        earlier.sa_sigaction(SIGSEGV, info, context);
    else
        earlier.sa_handler(SIGSEGV);
}

/* A fault comes again when the handler returns, so the core shows the instruction that made it. */
static void die(const siginfo_t *info) {
    restore_default();
    if (info->si_code <= 0 || info->si_code == SI_KERNEL)
        raise(SIGSEGV);
}

static void handle(int number, siginfo_t *info, void *context) {
    (void)number;
    int error_number = errno;
    bool has_earlier = earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN;
    fx_fiber *fiber = overflowed_fiber(info, context);
    if (fiber) {
        report(fiber);
        if (has_earlier && (earlier.sa_flags & SA_ONSTACK))
            call_earlier(info, context);
        die(info);
    } else if (has_earlier) {
        call_earlier(info, context);
    } else if (earlier.sa_handler == SIG_DFL || info->si_code > 0) {
        die(info); /* the kernel lets nobody ignore a fault */
    }
    errno = error_number;
}

static int install(void) {
    signal_frame_size = (uintptr_t)sysconf(_SC_MINSIGSTKSZ) + FX_RED_ZONE;
    if (sigaction(SIGSEGV, NULL, &earlier) != 0)
        return -errno;
    struct sigaction ours = earlier; /* for the mask and flags that its handler expects */
    ours.sa_sigaction = handle;
    ours.sa_flags = (earlier.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
    return sigaction(SIGSEGV, &ours, NULL) == 0 ? 0 : -errno;
}

int fx_report_stack_overflows(void) {
    static fx_lock lock;
    static bool installed;
    fx__lock(&lock);
    int error = installed ? 0 : install();
    installed = !error;
    fx__unlock(&lock);
    return error;
}
