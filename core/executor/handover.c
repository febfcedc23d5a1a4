#include "core/executor/handover.h"

#include <stdlib.h>

typedef struct fx_put_off {
    fx_executor *executor; /* a reference */
    struct fx_put_off *next;
} put_off;

bool fx__handover_puts_off(fx_executor *executor) {
    fx_handover *handover = fx__waiter()->handover;
    if (!handover || !handover->held ||
        fx__executor_root(handover->held) != fx__executor_root(executor))
        return false;
    put_off *note = malloc(sizeof *note);
    if (!note)
        return false;
    fx__owner_retain(&executor->owner);
    *note = (put_off){executor, handover->put_off};
    handover->put_off = note;
    return true;
}

void fx__handover_catch_up(fx_handover *handover) {
    for (put_off *note; (note = handover->put_off); free(note)) {
        handover->put_off = note->next;
        if (!fx__handover_puts_off(note->executor))
            fx__executor_let_queues_end(note->executor);
        fx__owner_release(&note->executor->owner);
    }
}
