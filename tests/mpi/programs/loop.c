/* loop ROUNDS: exactly 2 x ROUNDS instructions between two barriers. */
#include "common.h"

static void loop(long rounds)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\nb.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0\njnz 1b" : "+r"(rounds) : : "cc");
#endif
}

int main(int argc, char **argv)
{
    long rounds = number_argument(argc, argv, 1);

    MPI_Init(&argc, &argv);
    MPI_Barrier(WORLD); /* @before */
    loop(rounds);
    MPI_Barrier(WORLD); /* @after */
    MPI_Finalize();
    return 0;
}
