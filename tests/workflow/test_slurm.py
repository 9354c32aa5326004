"""The shipped profile, on a real one-node cluster."""

import os
import shutil

import pytest
from pandas.testing import assert_frame_equal

import valcard
from tests.support import EZDM, ROOT, cell_files, command, estimates, write_study

pytestmark = pytest.mark.skipif(
    not ((shutil.which("slurmctld") and os.geteuid() == 0) or "VALCARD_TEST_ALL" in os.environ),
    reason="needs root, and Debian's slurm-wlm and munge",
)

# Cancels the diffusion job once it has stored a cell, and notes what it had stored.
SCRIPT = """
valcard run ezdm.yaml mixed.yaml --profile slurm --slurm-init-seconds-before-status-checks 2 \
    --seconds-between-status-checks 2 --slurm-keep-successful-logs &
until compgen -G 'results/ezdm/cells/*/*.npz' >/dev/null; do kill -0 $! || exit 1; sleep 0.05; done
scancel --state RUNNING --user root
stat --format '%i %n' results/ezdm/cells/*/*.npz >before-cancel
wait $! || exit
squeue --noheader --states all --format '%T %m' >jobs
"""


def test_a_cluster_run_equals_a_local_one_after_a_cancelled_job(tmp_path):
    studies = [
        write_study(tmp_path / "ezdm.yaml", EZDM, replications=12),
        write_study(tmp_path / "mixed.yaml", replications=50),
    ]
    for study in studies:
        valcard.run_here(study, tmp_path / "local" / study.stem)

    alone = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command(*alone, ROOT / "tests/workflow/cluster.sh", "bash", "-c", SCRIPT, cwd=tmp_path)

    jobs = (tmp_path / "jobs").read_text()
    assert "CANCELLED" in jobs and jobs.count("COMPLETED") == 2
    assert len({line.split()[1] for line in jobs.splitlines()}) > 1
    for study in studies:
        cluster, local = (tmp_path / where / study.stem for where in ("results", "local"))
        assert_frame_equal(estimates(cluster), estimates(local), check_exact=True)
        assert (cluster / "card.html").exists()
    kept = cell_files(tmp_path / "results/ezdm")
    stored = [line.split() for line in (tmp_path / "before-cancel").read_text().splitlines()]
    assert 0 < len(stored) < len(kept)
    assert all(kept[tmp_path / name] == int(inode) for inode, name in stored)
