/* libFuzzer's entry. The variable READER names the reader; without it, the format is detected. */
#include <stdlib.h>

#include "definitions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_definitions(getenv("READER"), data, size);
    return 0;
}
