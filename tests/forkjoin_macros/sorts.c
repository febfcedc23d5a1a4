/* Typed sorts in the common subset of C and C++. GCC merges the two comparisons, and must not then
 * take the narrow sort's arrays for too small. */
#include <fastexec/sort.h>

typedef struct {
    unsigned char bytes[1000];
} wide;

typedef struct {
    unsigned char bytes[24];
} narrow;

FX_SORT(sort_wide, wide, a, b, arg) {
    return a->bytes[0] < b->bytes[0];
}

FX_SORT(sort_narrow, narrow, a, b, arg) {
    return a->bytes[0] < b->bytes[0];
}

int main(int argc, char **argv) {
    static wide wides[3] = {{{2}}, {{3}}, {{1}}};
    static narrow narrows[3] = {{{2}}, {{3}}, {{1}}};
    size_t count = (size_t)argc + 2; /* not a constant, so that every path is compiled */
    (void)argv;
    return sort_wide(NULL, wides, count, NULL) || sort_narrow_stable(NULL, narrows, count, NULL) ||
           wides[0].bytes[0] != 1 || narrows[2].bytes[0] != 3;
}
