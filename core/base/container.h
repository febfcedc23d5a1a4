/* From a member to the struct that holds it. */
#ifndef FX_BASE_CONTAINER_H
#define FX_BASE_CONTAINER_H

#include <stddef.h>

#define FX_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#endif
