#include <unwind.h>

/* The personality routine of FX_NO_UNWIND(). Only the search for a handler is stopped. */
__attribute__((used)) _Unwind_Reason_Code fx__refuse_to_unwind(int version, _Unwind_Action actions,
                                                               _Unwind_Exception_Class kind,
                                                               struct _Unwind_Exception *exception,
                                                               struct _Unwind_Context *context) {
    (void)version;
    (void)kind;
    (void)exception;
    (void)context;
    return (actions & _UA_SEARCH_PHASE) ? _URC_FATAL_PHASE1_ERROR : _URC_CONTINUE_UNWIND;
}
