/* Plain tasks that carry a context. */
#include "core/base/unwind.h"
#include "core/executor/crew.h"

/* The base record takes over the job's reference, and gives it up as a task's own. */
void fx__run_bound(fx_worker *worker, fx_job job, fx_free_at free_at) {
    FX_NO_UNWIND();
    fx__record_replace_context(&fx__current->record, fx__job_values(job));
    fx__run_unbound(worker, fx__job_unbound(job), free_at);
}
