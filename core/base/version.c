#include <fastexec/version.h>

const char *fx_version(void) {
    return FX_VERSION;
}
