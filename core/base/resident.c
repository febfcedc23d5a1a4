#include "core/base/resident.h"

#include <dlfcn.h>
#include <link.h>

void fx__keep_loaded(const void *address) {
    Dl_info info;
    struct link_map *object;
    if (dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP))
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* Workers and thread-exit destructors may outlive a dlclose(), so whatever holds this code stays
 * mapped: the shared library, or a plugin that links the static one. */
__attribute__((constructor)) static void stay_loaded(void) {
    static const char here;
    fx__keep_loaded(&here);
}
