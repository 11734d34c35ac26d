#include "base/launcher.h"

#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/macros.h"
#include "base/memory.h"
#include "base/text.h"

#define TRANSPORT_KEY "OMPI_MCA_orte_precondition_transports"

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && value[0] ? value : NULL;
}

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : 0;
}

static int pmi_socket(void)
{
    const char *descriptor = variable("PMI_FD");

    return descriptor ? (int)strtol(descriptor, NULL, 10) : -1;
}

/* Hydra sets no variable that tells its runs apart, but its proxy on each node is told where
 * mpirun listens, and which of its worlds this is. The proxy holds the other end of PMI_FD; it need
 * not be our parent. Returns 0 under other launchers. */
static uint64_t hydra_key(void)
{
    struct ucred peer;
    socklen_t length = sizeof peer;

    if (getsockopt(pmi_socket(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
        return 0;

    struct error ignored;
    size_t size = 0;
    char *path = mem_printf("/proc/%d/cmdline", (int)peer.pid);
    char *words = file_read(path, 1 << 20, &size, &ignored);
    const char *before = "";
    uint64_t key = 0;

    for (const char *word = words; words && word < words + size; word += strlen(word) + 1) {
        if (!strcmp(before, "--control-port") || !strcmp(before, "--pgid"))
            key += hash_text(word);
        before = word;
    }
    free(words);
    free(path);
    return key;
}

/* Open MPI 4's variable is a secret of the job's, which is one reason to keep only a hash. The
 * namespace tells spawned worlds apart. Slurm's step counts only where no mpirun is known, whose
 * first node runs outside the step that holds the others. Returns 0 if nothing is known. */
static uint64_t launch_key(void)
{
    uint64_t parts[] = {hash_text(variable(TRANSPORT_KEY)), hash_text(variable("PMIX_NAMESPACE")),
                        hydra_key()};

    if (parts[0] || parts[1] || parts[2])
        return hash_bytes(parts, sizeof parts);
    return variable("MPI_LOCALRANKID") ? 0 : hash_text(variable("SLURM_STEP_ID"));
}

uint64_t launcher_run_key(uint32_t ranks)
{
    uint64_t parts[] = {ranks,
                        launch_key(),
                        hash_text(variable("SLURM_JOB_ID")),
                        hash_text(variable("SLURM_RESTART_COUNT")),
                        0,
                        0};

    if (ranks == 1) { /* there is nobody to agree with */
        parts[4] = (uint64_t)getpid();
        parts[5] = (uint64_t)time(NULL);
    }
    return hash_bytes(parts, sizeof parts);
}

uint64_t launcher_early_key(void)
{
    return launcher_run_key(launch_key() ? 0 : 1);
}

char *launcher_job_name(uint64_t run_key)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};
    const char *namespace = variable("PMIX_NAMESPACE"), *srun = "slurm.pmix.";

    if (namespace && text_starts_with(namespace, srun) && !strchr(namespace, '/'))
        return mem_string(namespace + strlen(srun)); /* JOB.STEP */
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *job = variable(names[i]);

        if (job && !strchr(job, '/'))
            return mem_string(job);
    }
    return mem_printf("%08x", (unsigned)run_key);
}

/* Hydra minds only ranks that have started MPI. It drops output that it has not yet passed on. */
void launcher_end_job(int status)
{
    if (!hydra_key())
        return;

    char *request = mem_printf("cmd=abort exitcode=%d\n", status);

    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    send(pmi_socket(), request, strlen(request), MSG_NOSIGNAL);
    free(request);
}

/* Goes by the first of the variables that is set. */
static bool is_zero_or_unknown(const char *const *names)
{
    for (; *names; names++) {
        const char *value = variable(*names);

        if (value)
            return strcmp(value, "0") == 0;
    }
    return true;
}

bool launcher_is_first_rank(void)
{
    return is_zero_or_unknown(
        (const char *[]){"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", NULL});
}

bool launcher_is_first_on_node(void)
{
    return is_zero_or_unknown(
        (const char *[]){"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID", NULL});
}
