"""Under the preload, everything behaves as without it."""
import re
import sys

import pytest

from harness import COMMAND, LIBRARY, PROGRAMS, Run, execute, need, preload, said


def test_the_preload_needs_libc_only():
    needed = set(re.findall(r"NEEDED +(\S+)", execute("objdump", "-p", LIBRARY).out))
    assert {"libc.so.6"} <= needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}


@pytest.mark.parametrize("command", [
    ["sh", "-c", "echo $(echo forked) | cat; ls /proc/self/fd; exit 5"],
    [sys.executable, "-c", "import os, sys; print(os.waitpid(os.fork() or os._exit(4), 0)[1])"],
    ["mpirun", "-n", "2", "echo", "not MPI"],
], ids=["sh", "python3", "mpirun"])
def test_other_programs_do_not_notice(tmp_path, command):
    bare, preloaded = (execute(*command, cwd=tmp_path, env=env, status=None)
                       for env in ({}, {"LD_PRELOAD": str(LIBRARY)}))
    assert (preloaded.returncode, preloaded.out, preloaded.err) == \
        (bare.returncode, bare.out, bare.err)
    assert bare.out and not list(tmp_path.iterdir())


def test_a_preloaded_launcher_traces_its_ranks(build, tmp_path):
    execute("mpirun", "-n", 2, build("twin.c"), cwd=tmp_path, env={"LD_PRELOAD": str(LIBRARY)})
    folder, = tmp_path.glob("ranktrace-*")
    assert Run(folder).checked().report["ranks"] == 2


@pytest.fixture
def decimal_comma(tmp_path):
    need("localedef")
    if execute("localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de", status=None).returncode:
        pytest.skip("the sources of locales are not installed")
    return {"LOCPATH": str(tmp_path), "LC_ALL": "de"}


def test_status_signals_errno_affinity_and_children(build, tmp_path, decimal_comma):
    (tmp_path / "mine").write_text("half = 0.5 * calls\n")
    bare, job = (execute("mpirun", "-n", 1, *options, build("host.c"), 7, cwd=tmp_path,
                         env={**decimal_comma, "RANKTRACE_DEFS": "mine"}, status=7)
                 for options in ([], preload()))
    assert job.out == bare.out and "1,5" in bare.out and "2 children ended" in bare.out
    region = Run(tmp_path / "out").region("MPI_Send")
    assert (region["calls"], region["metrics"]["half"]) == (200000, 100000)
    assert (tmp_path / "out/traces.otf2").exists()


def test_another_mpi_is_passed_through(tmp_path):
    source = PROGRAMS / "other_mpi.c"
    execute("cc", "-DLIBRARY", "-shared", "-fPIC", source, "-o", "libother.so", cwd=tmp_path)
    execute("cc", source, "./libother.so", "-o", "app", cwd=tmp_path)
    job = execute(COMMAND, "run", "./app", cwd=tmp_path, status=7)
    assert job.out == "1 2 3 4 5 6 7 8 9 10 11 12\n"
    message, = said(job)
    assert "libother.so" in message and "untraced" in message


@pytest.mark.parametrize("order", ["{tool}:{ours}", "{ours}:{tool}"])
def test_beside_another_pmpi_tool(build, tmp_path, order):
    libraries = order.format(tool=build("other_tool.c", "-shared", "-fPIC"), ours=LIBRARY)
    job = execute("mpirun", "-n", 2, *preload(library=libraries), build("twin.c"), cwd=tmp_path)
    assert job.out.count("the other tool saw 6 barriers") == 2
    assert Run(tmp_path / "out").checked().calls()["MPI_Barrier"] == 12


def test_mode_off_records_nothing(build, tmp_path):
    job = execute("mpirun", "-n", 2, *preload(), "RANKTRACE_MODE=off", build("twin.c"),
                  cwd=tmp_path)
    assert (job.out, job.err, list(tmp_path.iterdir())) == ("sum 3\n" * 2, "", [])


def test_a_run_without_data_says_why(tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    for flags, reason in ([], "made no call to a shared MPI"), (["-static"], "linked statically"):
        execute("cc", *flags, "empty.c", "-o", "empty", cwd=tmp_path)
        message, = said(execute(COMMAND, "run", "empty", cwd=tmp_path) if not flags else
                        execute(COMMAND, "run", "./empty", cwd=tmp_path))
        assert reason in message
