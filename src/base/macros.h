#pragma once

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define SLOW_PATH __attribute__((noinline, cold))

/* Orders this thread's stores as seen by whoever reads its files after a kill. */
#define compiler_barrier() __asm__ volatile("" ::: "memory")

#define min_of(a, b) ((a) < (b) ? (a) : (b))
#define max_of(a, b) ((a) > (b) ? (a) : (b))
#define compare_values(a, b) (((a) > (b)) - ((a) < (b)))
