"""`make check-pmu`: ranktrace, built for AArch64, counts through the kernel's real driver on an
emulated PMU. The logs are read on the host."""
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import COMMAND, INCLUDE, PROGRAMS, TESTS, Run, execute, gap, need

BED = Path("arm-bed").resolve()
ROOT = BED / "root"
LIB = ROOT / "usr/lib/aarch64-linux-gnu"
COMPILE = [f"-I{LIB}/openmpi/include", f"-idirafter{ROOT}/usr/include",
           f"-idirafter{ROOT}/usr/include/aarch64-linux-gnu"]
LINK = [f"-L{LIB}/openmpi/lib", f"-Wl,-rpath-link,{LIB}:{ROOT}/lib/aarch64-linux-gnu"]
ROUNDS = 5000000
LOOP = gap("loop.c", "before", "after")

JOB = f"""
trace() {{
    user=$1 name=$2
    shift 2
    su "$user" -c "orterun --allow-run-as-root -n 2 --oversubscribe --mca plm isolated \\
        --mca btl self,vader --mca pml ob1 --mca mpi_yield_when_idle 1 \\
        /job/bin/ranktrace run -o out/$name $*"
}}
sysctl -w kernel.perf_user_access=1 kernel.perf_event_paranoid=2
trace root root-auto -e instructions:u ./loop {ROUNDS}
trace user user-auto -e instructions:u ./loop {ROUNDS}
trace user user-syscall -e instructions:u --read syscall ./loop {ROUNDS}
trace user faults -m os ./counts 100 10
trace user topdown -m topdown ./loop {ROUNDS}
/job/bin/ranktrace doctor > out/doctor.txt
/job/bin/ranktrace doctor --describe > out/guest.machine
/job/bin/ranktrace list --format json > out/list.json
sysctl -w kernel.perf_user_access=0
trace user no-user-access -e instructions:u ./loop {ROUNDS}
"""


def cross_build(job):
    """Only the libraries that are named go into the search path: the root has a libc of its own."""
    links, build = BED / "links", BED / "build"
    for folder in links, build:
        folder.mkdir(exist_ok=True)
    for name in "z", "hwloc", "dw", "elf", "jansson", "open-trace-format2":
        if not (links / f"lib{name}.so").exists():
            (links / f"lib{name}.so").symlink_to((LIB / f"lib{name}.so").resolve())
    libraries = dict(ZLIB="-lz", HWLOC="-lhwloc", LIBDW="-ldw -lelf", JANSSON="-ljansson",
                     OTF2="-lopen-trace-format2", MPI="-lmpi")
    execute(TESTS.parent / "configure", "--host=aarch64-linux-gnu", "--prefix=/job",
            "--enable-werror", "CPPFLAGS=" + " ".join(COMPILE),
            "LDFLAGS=" + " ".join([f"-L{links}", *LINK]),
            *(f"{name}_{part}" for name, flags in libraries.items()
              for part in (f"LIBS={flags}", "CFLAGS= ")), cwd=build, env={"MAKEFLAGS": ""})
    execute("make", f"-j{os.cpu_count()}", "install-strip", f"DESTDIR={job.parent}", cwd=build,
            env={"MAKEFLAGS": ""}, timeout=600)
    for name, flags in ("loop", []), ("counts", ["-Wl,-z,now"]):
        execute("aarch64-linux-gnu-gcc", "-O1", "-g", f"-I{INCLUDE}", *COMPILE,
                PROGRAMS / f"{name}.c", *LINK, *flags, "-lmpi", "-o", job / name)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    for program in "qemu-system-aarch64", "aarch64-linux-gnu-g++", "cpio", "apt-get":
        need(program)
    if (TESTS.parent / "config.status").exists():
        pytest.skip("a second build needs a source tree that was not configured in place")
    if not (BED / "ready").exists():
        shutil.rmtree(BED, ignore_errors=True)
        execute(TESTS / "beds/arm-setup", BED, timeout=900)
    folder = tmp_path_factory.mktemp("guest")
    cross_build(folder / "job")
    (folder / "job/run.sh").write_text(JOB)
    execute(TESTS / "beds/arm-run", BED, folder, timeout=1000)
    return {path.name: Run(path) if path.is_dir() else path for path in (folder / "out").iterdir()}


@pytest.mark.parametrize("name", ["root-auto", "user-auto", "user-syscall", "no-user-access"])
def test_a_known_loop_is_attributed(runs, name):
    run = runs[name].checked()
    for rank in run.region(LOOP)["by_rank"]:
        assert rank["counts"]["instructions:u"] == pytest.approx(2 * ROUNDS, 1e-3)
        assert rank["metrics"]["ipc"] == pytest.approx(1, 1e-2)
        assert rank["metrics"]["cache_mpki"] is None
    for visit in run.merged().trace.named(LOOP):
        assert visit.counts["instructions:u"] == pytest.approx(2 * ROUNDS, 1e-3)


def test_user_space_reads_are_used_where_allowed(runs):
    """The guest's time counts instructions, so this is no matter of luck."""
    def cost(name):
        report = runs[name].report
        return report["tracer"]["call_seconds"]

    assert 2 * cost("user-auto") < min(cost("user-syscall"), cost("no-user-access"))


def test_software_counts_are_exact_there_too(runs):
    region = runs["faults"].checked().region(gap("counts.c", "faults", "marked"))
    assert [rank["counts"]["page-faults"] for rank in region["by_rank"]] == [100, 100]


def test_the_catalog_follows_the_processor(runs):
    """The emulator has N1's events for stalls, and never stalls."""
    metrics = runs["topdown"].checked().region(LOOP)["metrics"]
    assert (metrics["backend_stalls"], metrics["retiring"]) == (0, None)


def test_doctor_describes_the_guest_truly(runs):
    def metrics(listing):
        return {metric["name"] for metric in json.loads(listing)["metrics"]}

    assert "0x00000000410fd0c0" in runs["doctor.txt"].read_text()
    described = execute(COMMAND, "list", "--format", "json", "--machine", runs["guest.machine"]).out
    assert {"ipc", "backend_stalls"} < metrics(described) == metrics(runs["list.json"].read_text())
