"""One installation serves several MPIs, and promises none that is not there."""
import re

import pytest

from harness import COMMAND, MPI, PROGRAMS, Run, execute, preload, said

HAS = {"openmpi4": "1 0 0\n", "openmpi5": "1 1 0\n", "mpich": "1 1 1\n"}


def test_the_recorder_is_that_of_the_loaded_mpi(build, tmp_path):
    job = execute("mpirun", "-n", 1, *preload(), "LD_DEBUG=files", build("loop.c"), 1, cwd=tmp_path)
    assert set(re.findall(r"calling init: .*/recorder-(\w+)\.so", job.err)) == {MPI}
    assert Run(tmp_path / "out").checked().calls()["MPI_Barrier"] == 2


@pytest.mark.parametrize("flag", ["-Wl,-z,relro,-z,now", "-Wl,-z,norelro"])
def test_a_program_that_can_do_without_mpi(tmp_path, flag):
    execute("cc", "-fPIE", "-pie", flag, PROGRAMS / "weak.c", "-o", "app", cwd=tmp_path)
    job = execute(COMMAND, "run", "./app", cwd=tmp_path)
    assert job.out == "0 0 0\n" and "made no call" in said(job)[0]


@pytest.mark.parametrize("loaded_later", [False, True])
def test_a_program_that_looks_for_newer_functions(build, traced, tmp_path, loaded_later):
    linked = "-Wl,--no-as-needed", "-fPIC"
    execute("cc", "-DINTERPRETER", PROGRAMS / "weak.c", "-ldl", "-o", "app", cwd=tmp_path)
    run = traced(1, *(["./app", build("weak.c", "-shared", *linked)] if loaded_later else
                      [build("weak.c", *linked)]))
    assert run.job.out == HAS[MPI] and run.checked().calls()["MPI_Init"] == 1
