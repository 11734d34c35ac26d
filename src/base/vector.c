#include "base/vector.h"

#include <string.h>

#include "base/macros.h"
#include "base/memory.h"

void *vector_grow(void *items, size_t *capacity, size_t count, size_t wanted, size_t size)
{
    if (!items || wanted > *capacity) {
        size_t grown = max_of(wanted, *capacity * 2);

        items = mem_resize(items, grown, size);
        *capacity = grown;
    }
    memset((char *)items + count * size, 0, (wanted - count) * size);
    return items;
}
