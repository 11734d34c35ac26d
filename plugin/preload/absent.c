#include "preload/absent.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/library.h"

struct reference {
    const char *name;
    void **place;
    bool is_read_only; /* the loader protected its page after filling it */
};

struct references {
    struct reference *items;
    size_t count, room; /* those past the room are only counted */
};

struct tables {
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Rela) * relocations;
    size_t count, relative_count;
};

static void *page_of(uintptr_t address)
{
    return (void *)(address & ~(getauxval(AT_PAGESZ) - 1));
}

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *object, uint32_t type, uintptr_t at)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

        if (segment->p_type == type && (!at || at - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static struct tables find_tables(const struct dl_phdr_info *object)
{
    const ElfW(Phdr) *dynamic = segment_at(object, PT_DYNAMIC, 0);
    struct tables tables = {0};

    if (!dynamic)
        return tables;
    for (const ElfW(Dyn) *item = (void *)(object->dlpi_addr + dynamic->p_vaddr); item->d_tag;
         item++) {
        /* The loader makes these absolute where it can write to them. */
        uintptr_t value = item->d_un.d_ptr;
        const void *address =
            (void *)(value < object->dlpi_addr ? value + object->dlpi_addr : value);

        if (item->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (item->d_tag == DT_STRTAB)
            tables.names = address;
        else if (item->d_tag == DT_RELA)
            tables.relocations = address;
        else if (item->d_tag == DT_RELASZ)
            tables.count = value / sizeof *tables.relocations;
        else if (item->d_tag == DT_RELACOUNT)
            tables.relative_count = value;
    }
    return tables.symbols && tables.names && tables.relocations ? tables : (struct tables){0};
}

static bool is_protected(const struct dl_phdr_info *object, uintptr_t offset)
{
    const ElfW(Phdr) *range = segment_at(object, PT_GNU_RELRO, offset);

    return range && page_of(offset) != page_of(range->p_vaddr + range->p_memsz);
}

/* This runs under the loader's lock, so it only takes notes. */
static int collect(struct dl_phdr_info *object, size_t size, void *context)
{
    struct references *references = context;
    struct tables tables = find_tables(object);

    (void)size;
    for (size_t i = tables.relative_count; i < tables.count; i++) {
        const ElfW(Rela) *relocation = &tables.relocations[i];
        const ElfW(Sym) *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = tables.names + symbol->st_name;

        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF ||
            strncmp(name + (name[0] == 'P'), "MPI_", 4) != 0)
            continue;

        const ElfW(Phdr) *segment = segment_at(object, PT_LOAD, relocation->r_offset);
        struct reference reference = {name, (void **)(object->dlpi_addr + relocation->r_offset),
                                      is_protected(object, relocation->r_offset)};

        if (segment && segment->p_flags & PF_W && references->count++ < references->room)
            references->items[references->count - 1] = reference;
    }
    return 0;
}

static void clear(const struct reference *reference)
{
    void *page = page_of((uintptr_t)reference->place);

    if (reference->is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(reference->place, NULL, __ATOMIC_RELAXED);
    if (reference->is_read_only)
        mprotect(page, 1, PROT_READ);
}

void absent_retract(void *mpi)
{
    struct references references = {0};

    dl_iterate_phdr(collect, &references);
    if (!references.count ||
        !(references.items = calloc(references.count, sizeof *references.items)))
        return;
    references.room = references.count;
    references.count = 0;
    dl_iterate_phdr(collect, &references);
    for (size_t i = 0; i < references.count && i < references.room; i++) {
        const struct reference *reference = &references.items[i];

        if (!dlsym(mpi, reference->name) && library_is_ours(*reference->place))
            clear(reference);
    }
    free(references.items);
    dlerror(); /* our failed lookups are not the program's */
}
