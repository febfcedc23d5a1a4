/* Uses every task macro, in the common subset of C and C++. Each macro tested below adds a mistake.
 */
#include <fastexec/typed_task.h>

typedef struct {
    char bytes[FX_TASK_BYTES];
} largest;

FX_DECLARE_TASK(int, count, const int, depth);
FX_DECLARE_VOID_TASK(nothing);

FX_DEFINE_VOID_TASK(nothing) {
}

FX_TASK(largest, echo, largest, value) {
    return value;
}

FX_VOID_TASK(store, int *, out, char, a, short, b, long, c, float, d, long double, e) {
    *out = a + b + (int)c + (int)d + (int)e;
}

FX_DEFINE_TASK(int, count, const int, depth) {
    if (depth == 0)
        return 1;
    FX_FORK(idle, nothing);
    FX_FORK(left, count, depth - 1);
    FX_FORK(right, count, depth - 1);
    FX_JOIN(idle);
    return FX_JOIN(left) + FX_JOIN(right);
}

FX_TASK(int, all) {
    largest value = {{7}};
    int sums[2];
    FX_HANDLE(store) children[2];
    for (int i = 0; i < 2; i++)
        FX_FORK_AT(children[i], store, &sums[i], 1, 2, 3, 4, 5);
    for (int i = 0; i < 2; i++)
        FX_JOIN_AT(children[i], store);
    return sums[0] + sums[1] + FX_CALL(echo, value).bytes[0] + FX_CALL(count, 16);
}

/* A task's name is not an identifier, so it may be a function's too. */
static int all(void) {
    FX_RUN(NULL, nothing);
    return FX_RUN(NULL, all);
}

int main(void) {
    return all() != 15 + 15 + 7 + 65536;
}

#if defined LARGE_ARGUMENTS
FX_DECLARE_VOID_TASK(bad, largest, value, char, more);
#elif defined LARGE_RESULT
typedef struct {
    char bytes[FX_TASK_BYTES + 1];
} too_large;
FX_DECLARE_TASK(too_large, bad);
#elif defined OVER_ALIGNED
typedef double vector __attribute__((vector_size(32), aligned(32)));
FX_DECLARE_VOID_TASK(bad, vector, value);
#elif defined ARRAY
typedef int pair[2];
FX_DECLARE_VOID_TASK(bad, pair, value);
#elif defined SEVEN_ARGUMENTS
FX_DECLARE_VOID_TASK(bad, int, a, int, b, int, c, int, d, int, e, int, f, int, g);
#elif defined MISSING_COMMA
FX_DECLARE_VOID_TASK(bad, int a);
#elif defined FORK_OUTSIDE_A_TASK
void bad(void) {
    FX_FORK(child, nothing);
}
#elif defined NEVER_JOINED
FX_VOID_TASK(bad) {
    FX_FORK(child, nothing);
}
#elif defined NOT_COPYABLE
struct owner {
    ~owner();
};
FX_DECLARE_VOID_TASK(bad, owner, value);
#elif defined REFERENCE
FX_DECLARE_VOID_TASK(bad, int &, value);
#endif
