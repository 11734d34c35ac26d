/* Findings about files: through MPI-IO, and in compute regions. */
#include <math.h>

#include "analysis/inquiry.h"
#include "base/memory.h"

/* "read 1 MB", "write 2 MB" or both; with `verb_end` "s" for one rank. */
static char *volume_text(double read, double written, const char *verb_end)
{
    if (read > 0.01 * written && written > 0.01 * read)
        return mem_printf("read%s %s and write%s %s", verb_end, figure_bytes(read).text, verb_end,
                          figure_bytes(written).text);
    return mem_printf("%s%s %s", read > written ? "read" : "write", verb_end,
                      figure_bytes(fmax(read, written)).text);
}

static void cite_volume(struct finding *finding, double read, double written)
{
    finding_cite(finding, "bytes_read", read);
    finding_cite(finding, "bytes_written", written);
}

static void find_mpi_io(struct inquiry *inquiry)
{
    const struct file_io *io = &inquiry->answers->analysis.file_io;
    double seconds = io->read.seconds + io->written.seconds + io->other_seconds;
    const struct call_site *top = NULL;

    if (!inquiry_matters(inquiry, seconds, LEAST_SHARE))
        return;
    vector_each (site, &inquiry->sites) {
        if (!text_starts_with(site->function->name, "MPI_File_"))
            continue;
        site->is_explained = true;
        if (!top || site->site->total.seconds > top->site->total.seconds)
            top = site;
    }
    if (!top)
        return;

    char *site = region_full_name(top->function, top->site);
    char *volume = volume_text((double)io->read.bytes, (double)io->written.bytes, "");

    cite_volume(inquiry_add(inquiry, FINDING_FILE_IO, seconds, top->site,
                            mem_printf("file I/O through MPI takes %s of the run, longest in %s; "
                                       "the ranks %s.",
                                       inquiry_share(inquiry, seconds).text, site, volume)),
                (double)io->read.bytes, (double)io->written.bytes);
    free(site);
    free(volume);
}

/* The part of a rank's stay that its own bytes can explain. To be blocked for longer is to sleep.
 * A write to the page cache does not block, but at such a rate the region does little else. */
static double io_seconds(const struct inquiry *inquiry, const struct region *region, uint32_t rank)
{
    const double cached_bytes_per_second = 200e6, least_bytes_per_second = 1e6, least_bytes = 4096;
    struct stay stay = inquiry_stay(inquiry, region, rank);
    double on_cpu = stay.seconds - stay.blocked - stay.preempted, bytes = 0;

    for (size_t at = shares_find_rank(&region->threads, rank);
         at < region->threads.count && region->threads.items[at].rank == rank; at++) {
        const struct tally *tally = &region->threads.items[at].tally;

        bytes += (double)(tally->bytes_read + tally->bytes_written);
    }
    if (bytes < least_bytes)
        return 0;
    return fmin(stay.blocked, bytes / least_bytes_per_second) +
           (bytes >= cached_bytes_per_second * on_cpu ? on_cpu : 0);
}

/* The sum over the ranks, and the rank with the most. */
struct io_time {
    double seconds, most;
    uint32_t rank;
};

static struct io_time measure_io(const struct inquiry *inquiry, const struct region *region)
{
    struct io_time io = {0};

    vector_each (rank, &inquiry->summary->ranks) {
        double seconds = io_seconds(inquiry, region, *rank);

        io.seconds += seconds;
        if (seconds > io.most)
            io.most = seconds, io.rank = *rank;
    }
    return io;
}

static void examine_region(struct inquiry *inquiry, const struct region *region)
{
    double read = (double)region->total.bytes_read;
    double written = (double)region->total.bytes_written;
    struct stay all = inquiry_stay(inquiry, region, ANY_RANK);
    struct io_time io = measure_io(inquiry, region);
    double own = io.seconds, waits = 0;
    uint32_t rank = io.rank;

    if (own <= 0)
        return;

    /* The I/O is to blame for the waits where it makes up most of the slowest rank's time. */
    struct stay slowest = inquiry_stay(inquiry, region, region->spread.most_rank);
    bool is_one_rank = io.most >= 0.9 * own;
    bool causes_waits = io_seconds(inquiry, region, region->spread.most_rank) >=
                        (slowest.seconds - slowest.preempted - region->spread.least) / 2;

    if (causes_waits && inquiry->waits)
        waits = inquiry_open_waits(inquiry, &inquiry->waits->all, region, ANY_RANK);
    else if (causes_waits && is_one_rank)
        waits = fmin(own * (double)(inquiry->summary->ranks.count - 1),
                     inquiry->summary->mpi.total.seconds);
    if (!inquiry_matters(inquiry, own + waits, LEAST_SHARE))
        return;

    char *who = is_one_rank ? inquiry_rank_text(inquiry, rank) : mem_string("the ranks");
    char *volume = volume_text(read, written, is_one_rank ? "s" : "");
    double each = own / (is_one_rank ? 1 : (double)inquiry->summary->ranks.count);
    struct finding *finding = inquiry_add(
        inquiry, FINDING_FILE_IO, own + waits, region,
        mem_printf("file I/O costs %s of the run: in %s, %s %s in %s%s.",
                   inquiry_share(inquiry, own + waits).text, region->name, who, volume,
                   figure_seconds(each).text, waits > own / 4 ? ", while others wait" : ""));

    finding->rank = is_one_rank ? (int64_t)rank : -1;
    cite_volume(finding, read, written);
    finding_cite(finding, "blocked_seconds", all.blocked);
    finding_cite(finding, "waiting_seconds", waits);
    if (causes_waits)
        inquiry_claim(inquiry, region, ANY_RANK);
    free(who);
    free(volume);
}

void find_file_io(struct inquiry *inquiry)
{
    double ranks = (double)inquiry->summary->ranks.count;

    find_mpi_io(inquiry);
    vector_each (region, &inquiry->summary->regions)
        if ((*region)->kind == REGION_COMPUTE &&
            inquiry_matters(inquiry, (*region)->spread.most * ranks, LEAST_SHARE))
            examine_region(inquiry, *region);
}
