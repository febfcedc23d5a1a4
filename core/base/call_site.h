/* A point in a running function, from which an unwinder can find all of its callers. */
#ifndef FX_BASE_CALL_SITE_H
#define FX_BASE_CALL_SITE_H

#include "core/base/cpu.h"

typedef struct {
    void *pc, *sp, *frame_pointer;
} fx_call_site;

/* Good until the calling function returns. */
FX_HOT void fx__mark_call_site(fx_call_site *site) {
#ifdef __x86_64__
    __asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=m"(site->pc), "=m"(site->sp), "=m"(site->frame_pointer)
                     :
                     : "rax");
#else
    /* Using x30 makes sure that the return address is on the stack by now. */
    __asm__ volatile("adr x30, . + 4; str x30, %0; mov x30, sp; str x30, %1; str x29, %2"
                     : "=m"(site->pc), "=m"(site->sp), "=m"(site->frame_pointer)
                     :
                     : "x30");
#endif
}

#endif
