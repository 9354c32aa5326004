"""After an interruption of any kind, the same command finishes with the same numbers."""

import os
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest
from pandas.testing import assert_frame_equal

import valcard
from tests.support import EZDM, cell_files, command, estimates, write_study

RUN = ["valcard", "run", "a.yaml", "--cores", "2"]


def start(directory, *options):
    return subprocess.Popen(
        [*RUN, *options], cwd=directory, start_new_session=True, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        # A suite started in the background would hand on an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(directory):
    alive = psutil.process_iter(["cwd", "cmdline"])
    return [
        each.info["cmdline"]
        for each in alive
        if (each.info["cwd"] or "").startswith(str(directory))
    ]


def leftovers(directory):
    return [
        *directory.rglob("*.partial"),
        *directory.glob(".snakemake/valcard/*"),
        *directory.rglob("staging"),
    ]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("undisturbed")
    valcard.run_here(write_study(directory / "a.yaml", EZDM, replications=10), directory / "a")
    return estimates(directory / "a")


@pytest.mark.parametrize(
    ("ending", "kill"),
    [(signal.SIGINT, os.killpg), (signal.SIGKILL, os.killpg), (signal.SIGKILL, os.kill)],
    ids=["ctrl-c", "kill -9 of everything", "kill -9 that leaves jobs running"],
)
def test_an_interrupted_run_resumes(tmp_path, undisturbed, ending, kill):
    write_study(tmp_path / "a.yaml", EZDM, replications=10)
    folder = tmp_path / "results/a"
    with start(tmp_path, "--job-seconds", "1000") as process:
        wait_until(lambda: cell_files(folder))
        kill(process.pid, ending)
        if ending == signal.SIGINT:
            output = process.communicate()[0]
            assert "the same command resumes" in output and "Traceback" not in output
            assert survivors(tmp_path) == leftovers(tmp_path) == []
    assert process.returncode != 0 and not (folder / "card.html").exists()
    finished = cell_files(folder)
    command(*RUN, cwd=tmp_path)
    assert cell_files(folder).items() >= finished.items()
    assert_frame_equal(estimates(folder), undisturbed, check_exact=True)
    assert survivors(tmp_path) == leftovers(tmp_path) == []


@pytest.mark.parametrize("reader_gone", [False, True])
def test_a_terminated_run_ends_and_frees_its_lock(tmp_path, reader_gone):
    write_study(tmp_path / "a.yaml", EZDM, replications=10)
    with start(tmp_path, "--job-seconds", "1000") as process:
        wait_until(lambda: cell_files(tmp_path / "results/a"))
        if reader_gone:  # as when a pipeline or a CI job is cancelled as a whole
            process.stdout.close()
        os.killpg(process.pid, signal.SIGTERM)
        try:
            assert process.wait(60) != 0
        finally:
            process.kill()
    assert survivors(tmp_path) == leftovers(tmp_path) == []


@pytest.mark.parametrize("largest_file", [15_000, 150_000], ids=["while fitting", "at the end"])
def test_a_failed_write_is_reported_and_never_cached(tmp_path, largest_file):
    study = write_study(tmp_path / "a.yaml", replications=200)
    valcard.run_here(study, tmp_path / "undisturbed")

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    output = command(*RUN, "--job-seconds", "0.03", cwd=tmp_path, status=1, preexec_fn=no_room)
    assert output.count("File too large") == 1
    command(*RUN, cwd=tmp_path)
    assert_frame_equal(estimates(tmp_path / "results/a"), estimates(tmp_path / "undisturbed"))


def test_two_runs_in_one_directory_take_turns(tmp_path):
    valcard.run_here(write_study(tmp_path / "a.yaml", replications=100), tmp_path / "alone")
    with start(tmp_path) as first, start(tmp_path) as second:
        output = first.communicate()[0] + second.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0), output
    assert "Waiting for another run" in output and "Nothing to be done" in output
    assert_frame_equal(estimates(tmp_path / "results/a"), estimates(tmp_path / "alone"))


@pytest.mark.slow
def test_twenty_kills_at_random_moments(tmp_path):
    def studies(directory):
        directory.mkdir()
        write_study(directory / "a.yaml", EZDM, replications=4)
        write_study(directory / "b.yaml", replications=1500, stages=None)
        return directory

    reference, began = studies(tmp_path / "reference"), time.monotonic()
    command(*RUN, "b.yaml", cwd=reference)
    seconds, chance = time.monotonic() - began, random.Random(0)
    for attempt in range(20):
        directory = studies(tmp_path / str(attempt))
        with start(directory, "b.yaml") as process:
            time.sleep(chance.uniform(0, 0.9 * seconds))
            chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        command(*RUN, "b.yaml", cwd=directory)
        for name in ("results/a", "results/b"):
            assert_frame_equal(
                estimates(directory / name), estimates(reference / name), check_exact=True
            )
            assert (directory / name / "card.html").exists()
        assert leftovers(directory) == []
