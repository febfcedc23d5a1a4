/* Keeping code mapped after a dlclose(). */
#ifndef FX_BASE_RESIDENT_H
#define FX_BASE_RESIDENT_H

/* Keeps whichever loaded object holds `address`. Call it from a constructor, because a later
 * dlopen() could wait for a loader that waits for a task. */
void fx__keep_loaded(const void *address);

#endif
