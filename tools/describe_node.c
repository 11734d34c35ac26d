/* `ranktrace describe-node FILE`: the first rank on each node has its topology written down. */
#include "base/file.h"
#include "commands.h"
#include "log/describe.h"
#include "log/writer.h"
#include "machine/discover.h"

/* A run does without the file, and a folder that cannot take it is reported by the recorder, so a
 * failure shows only in the exit status. */
int command_describe_node(int argc, char **argv)
{
    byte_buffer chunk = {0}, file = {0};
    struct topology topology;
    struct error error;

    if (argc != 2)
        return usage_error("", "describe-node is for the recorder");
    if (topology_discover(&topology, &error) != 0)
        return 1;
    topology_encode(&topology, &chunk);
    log_put_chunk(&file, CHUNK_TOPOLOGY, &chunk);

    int result = file_replace(argv[1], file.items, file.count, &error);

    vector_free(&file);
    vector_free(&chunk);
    topology_free(&topology);
    return result != 0;
}
