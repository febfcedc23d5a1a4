/* The build includes this in every source, so that a program which takes any object from the static
 * library takes resident.c too. */
#ifndef FX_BASE_RESIDENT_H
#define FX_BASE_RESIDENT_H

__asm__(".globl fx__stay_loaded");

#endif
