#pragma once

#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

#define ARCH_CLOCKSOURCE "tsc"
#define ARCH_RETURN_ADDRESS_ON_TOP true

static inline uint64_t arch_ticks(void)
{
    uint32_t low, high;

    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

static inline bool arch_ticks_are_steady(void)
{
    const unsigned power_management_leaf = 0x80000007, invariant_tsc = 1U << 8;
    unsigned a, b, c, d;

    return __get_cpuid(power_management_leaf, &a, &b, &c, &d) && (d & invariant_tsc);
}

static inline uint64_t arch_read_counter(uint32_t counter)
{
    uint32_t low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter) : "memory");
    return (uint64_t)high << 32 | low;
}
