/* Naming the code at an address. dladdr() would not do: it knows no static function, nor any of a
 * program that was linked without -rdynamic, and it waits for a dlopen() that may be what hangs. */
#ifndef FX_OBSERVE_SYMBOLS_H
#define FX_OBSERVE_SYMBOLS_H

#include <stdint.h>
#include <stdio.h>

/* What has been looked up so far. Zero is empty. */
typedef struct {
    struct fx_module *modules;
    void *places; /* a tsearch() tree */
} fx_symbols;

/* Prints `function (file+0xoffset)`, or as much of that as can be found. */
void fx__symbols_print(fx_symbols *symbols, FILE *out, uintptr_t address);

void fx__symbols_destroy(fx_symbols *symbols);

#endif
