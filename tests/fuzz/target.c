/* libFuzzer's entry. The variable READER names the reader; without it, the format is detected. */
#include <stdlib.h>
#include <string.h>

#include "../../tools/eval_row.h"
#include "base/memory.h"
#include "base/text.h"
#include "definitions.h"
#include "logs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The output of perf stat. */
static void fuzz_counts(const uint8_t *data, size_t size)
{
    char *text = mem_copy(data, size), *cursor = text;
    struct stat_row row;

    for (char *line; (line = text_next_line(&cursor)); stat_row_free(&row))
        stat_row_parse(line, &row);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *reader = getenv("READER");

    if (reader && strcmp(reader, "counts") == 0)
        fuzz_counts(data, size);
    else if (reader && strcmp(reader, "report") == 0)
        fuzz_report(data, size);
    else if (reader && strcmp(reader, "merge") == 0)
        fuzz_merge(data, size);
    else
        fuzz_definitions(reader, data, size);
    return 0;
}
