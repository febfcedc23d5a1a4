#include "core/observe/symbols.h"

#include "core/base/quote.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The program, or one of its shared libraries. */
typedef struct fx_module {
    struct fx_module *next;
    uintptr_t base;
    char *path;
    char *file; /* its contents; NULL if they cannot be read */
    size_t size;
} fx_module;

typedef struct {
    uintptr_t address;
    const fx_module *module; /* or NULL */
    const char *function;    /* or NULL */
} place;

/* ---- Reading an ELF file's tables of symbols */

static void map_file(fx_module *module, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    struct stat status;
    module->size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = mmap(NULL, module->size, PROT_READ, MAP_PRIVATE, fd, 0);
    module->file = file == MAP_FAILED ? NULL : file;
    close(fd);
}

/* NULL unless the file has all of those bytes. */
static const void *bytes_at(const fx_module *module, size_t offset, size_t size) {
    bool fits = module->file && offset <= module->size && size <= module->size - offset;
    return fits ? module->file + offset : NULL;
}

/* An upgrade may have put another file in place of the one that was loaded. Their notes, which hold
 * the build ID, then differ. */
static bool is_same_build(const fx_module *module, const struct dl_phdr_info *loaded) {
    for (unsigned i = 0; i < loaded->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE)
            continue;
        const void *on_disk = bytes_at(module, segment->p_offset, segment->p_filesz);
        const void *in_memory = (const void *)(loaded->dlpi_addr + segment->p_vaddr);
        if (!on_disk || memcmp(on_disk, in_memory, segment->p_filesz) != 0)
            return false;
    }
    return true;
}

static const char *search_table(const fx_module *module, const Elf64_Shdr *table,
                                const Elf64_Shdr *strings, uintptr_t offset) {
    const Elf64_Sym *symbols = bytes_at(module, table->sh_offset, table->sh_size);
    const char *names = bytes_at(module, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1] != '\0')
        return NULL;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (offset - symbol->st_value < symbol->st_size &&
            ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_name < strings->sh_size)
            return names + symbol->st_name;
    }
    return NULL;
}

static const char *function_at(const fx_module *module, uintptr_t offset) {
    const Elf64_Ehdr *header = bytes_at(module, 0, sizeof *header);
    const Elf64_Shdr *sections =
        header ? bytes_at(module, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    const char *name = NULL;
    for (unsigned i = 0; sections && !name && i < header->e_shnum; i++) {
        const Elf64_Shdr *section = &sections[i];
        bool is_table = section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM;
        if (is_table && section->sh_link < header->e_shnum)
            name = search_table(module, section, &sections[section->sh_link], offset);
    }
    return name;
}

/* ---- Finding the module */

static void unmap_file(fx_module *module) {
    if (module->file)
        munmap(module->file, module->size);
    module->file = NULL;
}

static const fx_module *module_for(fx_symbols *symbols, const struct dl_phdr_info *loaded) {
    for (fx_module *known = symbols->modules; known; known = known->next)
        if (known->base == loaded->dlpi_addr)
            return known;
    bool is_program = !*loaded->dlpi_name;
    fx_module *module = malloc(sizeof *module);
    char *path = strdup(is_program ? (const char *)getauxval(AT_EXECFN) : loaded->dlpi_name);
    if (!module || !path) {
        free(module);
        free(path);
        return NULL;
    }
    *module = (fx_module){.next = symbols->modules, .base = loaded->dlpi_addr, .path = path};
    symbols->modules = module;
    map_file(module, is_program ? "/proc/self/exe" : path);
    if (!is_same_build(module, loaded))
        unmap_file(module);
    return module;
}

typedef struct {
    fx_symbols *symbols;
    place *place;
} query;

static int try_module(struct dl_phdr_info *loaded, size_t size, void *arg) {
    (void)size;
    query *self = arg;
    uintptr_t offset = self->place->address - loaded->dlpi_addr;
    for (unsigned i = 0; i < loaded->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
            self->place->module = module_for(self->symbols, loaded);
            return 1;
        }
    }
    return 0;
}

/* ---- Places. A search of a large table takes a millisecond, so each is made once. */

static int by_address(const void *left, const void *right) {
    uintptr_t a = ((const place *)left)->address, b = ((const place *)right)->address;
    return (a > b) - (a < b);
}

static place look_up(fx_symbols *symbols, uintptr_t address) {
    place found = {.address = address};
    place **known = tfind(&found, &symbols->places, by_address);
    if (known)
        return **known;
    dl_iterate_phdr(try_module, &(query){symbols, &found});
    if (found.module)
        found.function = function_at(found.module, address - found.module->base);
    place *copy = malloc(sizeof *copy);
    if (copy && !tsearch(memcpy(copy, &found, sizeof found), &symbols->places, by_address))
        free(copy);
    return found;
}

/* Without the quotes, which would only be noise here. */
static void print_escaped(FILE *out, const char *text) {
    char quoted[FX_QUOTED_SIZE];
    char *end = fx__quote(quoted, "", text);
    fwrite(quoted + 1, 1, (size_t)(end - quoted) - 2, out);
}

void fx__symbols_print(fx_symbols *symbols, FILE *out, uintptr_t address) {
    place found = look_up(symbols, address);
    print_escaped(out, found.function ? found.function : "??");
    fputs(" (", out);
    if (found.module) {
        print_escaped(out, found.module->path);
        fputc('+', out);
        address -= found.module->base;
    }
    fprintf(out, "%#" PRIxPTR ")", address);
}

void fx__symbols_destroy(fx_symbols *symbols) {
    tdestroy(symbols->places, free);
    for (fx_module *module = symbols->modules, *next; module; module = next) {
        next = module->next;
        unmap_file(module);
        free(module->path);
        free(module);
    }
}
