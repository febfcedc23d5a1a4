#include "tests/exceptions/requests.h"

#include <exception>

namespace {

void let_others_run() {
    fx_yield();
    fx_sleep(FX_US(200));
}

void *being_handled() {
    try {
        throw;
    } catch (void *number) {
        return number;
    }
}

struct waiting_guard {
    int &uncaught;

    ~waiting_guard() {
        let_others_run();
        uncaught = std::uncaught_exceptions();
    }
};

} // namespace

int wait_with_none(void *) {
    for (int i = 0; i < 3; i++) {
        if (std::uncaught_exceptions() || std::current_exception())
            return -EPROTO;
        let_others_run();
    }
    return 0;
}

int wait_while_unwinding(void *number) {
    int uncaught = 0;
    try {
        [[maybe_unused]] waiting_guard guard{uncaught};
        throw number;
    } catch (void *caught) {
        return caught == number && uncaught == 1 ? 0 : -EPROTO;
    }
}

int wait_in_handlers(void *number) {
    try {
        throw number;
    } catch (...) {
        let_others_run();
        if (wait_while_unwinding(&number) != 0 || being_handled() != number)
            return -EPROTO;
    }
    return wait_with_none(number);
}
