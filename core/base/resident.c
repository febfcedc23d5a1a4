/* Workers and thread-exit destructors may outlive a dlclose(), so whatever holds this code stays
 * mapped: the shared library, or a plugin that links the static one. */
#include <dlfcn.h>
#include <link.h>

/* Done while loading, because a later dlopen() could wait for a loader that waits for a task. */
__attribute__((constructor)) static void stay_loaded(void) {
    static const char here;
    Dl_info info;
    struct link_map *object;
    if (dladdr1(&here, &info, (void **)&object, RTLD_DL_LINKMAP))
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
