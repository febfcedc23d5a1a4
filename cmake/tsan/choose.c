/* Each public name is an indirect function: the loader binds it, once, to one of the library's two
 * copies. docs/internals/sanitizers.md has the design. */
#define HIDDEN __attribute__((visibility("hidden")))

typedef void function(void);

/* Present in a program that runs under ThreadSanitizer. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((weak)) function __tsan_init;

#define CHOOSE(name)                                                                               \
    HIDDEN function plain_##name, tsan_##name;                                                     \
    __attribute__((used)) static function *choose_##name(void) {                                   \
        return __tsan_init ? tsan_##name : plain_##name;                                           \
    }                                                                                              \
    __attribute__((ifunc("choose_" #name))) function name;

#include "public_functions.h"

/* From constructors.ld. They are instrumented too, so the loader must not call them. */
extern HIDDEN function *const tsan_constructors[], *const tsan_constructors_end[];

__attribute__((constructor(101))) static void construct_tsan_copy(void) {
    for (function *const *each = tsan_constructors; __tsan_init && each < tsan_constructors_end;
         each++)
        (*each)();
}
