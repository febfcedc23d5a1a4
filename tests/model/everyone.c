/* Takes the place of the library's list of threads. Its lock would order the start of each thread
 * against the end of others, which could hide a race; and no model makes a dump. */
#include "core/base/everyone.h"

fx_everyone fx__everyone;

void fx__list_thread(fx_waiter *waiter) {
}

void fx__unlist_thread(void) {
}
