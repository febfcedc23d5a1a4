/* What the models of queues share: a family of executors, and the tasks for it. */
#ifndef FX_MODEL_QUEUE_KIT_H
#define FX_MODEL_QUEUE_KIT_H

#include "tests/model/kit.h"

enum {
    ERRANDS = 5
};

extern fx_executor *pool, *middle, *queue;
extern errand errands[ERRANDS];
extern model_tally in_progress;
extern int guarded; /* plain: a serial queue must order its tasks' writes */

/* Its hooks check the cap. */
fx_queue_config queue_config(int cap, int64_t capacity);

/* Sometimes there is another queue in between. */
void open_family(int threads, fx_queue_config config);

int one_or_two(void);
void close_family(void);
void close_and_check_fates(void);

#endif
