"""What the benchmark's modules share: the installation, the tools' names, and the printing."""
import os
import statistics
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMAND = Path(os.environ["RANKTRACE_TEST_BINDIR"]) / "ranktrace"
BARE, OURS, HARDWARE, EZTRACE = "bare", "ranktrace", "ranktrace, hardware counters", "EZTrace"


def added(samples):
    """Each tool's median difference from the bare run of the same round."""
    return {tool: statistics.median(one - bare for one, bare in zip(values, samples[BARE]))
            for tool, values in samples.items() if tool != BARE}


def show(title, figures, unit, goal=None, bare=None):
    print(f"\n{title}" + (f" (bare: {bare})" if bare else ""))
    for tool, value in figures.items():
        print(f"  {tool:30} {value:10.{2 if unit[0] == 'x' else 1}f} {unit}")
    if goal is not None:
        print(f"  goal: at most {goal} {unit}: {'met' if figures[OURS] <= goal else 'MISSED'}")
    sys.stdout.flush()


def show_against_eztrace(title, samples, goal):
    figures = added(samples)
    show(title, figures, "ns", bare=f"{statistics.median(samples[BARE]):.1f} ns")
    if EZTRACE not in figures:
        print("  EZTrace is not installed, so there is no ratio")
    elif goal:
        ratio = figures[OURS] / figures[EZTRACE]
        verdict = "met" if ratio <= goal else "MISSED"
        print(f"  goal: at most {goal} x EZTrace's: {ratio:.2f}, {verdict}")
