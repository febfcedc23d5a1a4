#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

/* The personality routine of FX_NO_UNWIND(). An exception first searches for a handler, and
 * terminates when the search fails. A thread that is ending unwinds by force, with no search. */
__attribute__((used)) _Unwind_Reason_Code fx__refuse_to_unwind(int version, _Unwind_Action actions,
                                                               _Unwind_Exception_Class kind,
                                                               struct _Unwind_Exception *exception,
                                                               struct _Unwind_Context *context) {
    (void)version;
    (void)kind;
    (void)exception;
    (void)context;
    if (actions & _UA_FORCE_UNWIND) {
        fputs("fastexec: pthread_exit() or pthread_cancel() ended a thread inside a task, hook or "
              "callback, which must return instead\n",
              stderr);
        abort();
    }
    return (actions & _UA_SEARCH_PHASE) ? _URC_FATAL_PHASE1_ERROR : _URC_CONTINUE_UNWIND;
}
