"""Shell scripts stand in for a sampler, so that each way of failing can be staged."""

import numpy as np
import pytest

from valcard.engines.stan.sampling import Effort, SamplerError, sample
from valcard.errors import MachineError

OUTPUT = """# settings
lp__,skipped,m.1.1,m.2.1,m.1.2,m.2.2,m.1.3,m.2.3
# Adaptation terminated
-1,0,11,21,12,22,13,23
-2,0,11,21,12,22,13,nan
#  Elapsed Time: 1 seconds
"""


def run(folder, script):
    executable = folder / "a sampler"
    executable.write_text(f"#!/bin/sh\n{script}\n")
    executable.chmod(0o755)
    return sample(executable, {"N": 1}, ("m", "lp__", "absent"), Effort(2, 10, 2, 0.8), 1)


def writing(text):
    return f"printf '{text}' | tee draws_1.csv > draws_2.csv"


def test_draws_come_back_in_the_variables_own_shapes(tmp_path):
    draws = run(tmp_path, writing(OUTPUT))
    assert set(draws) == {"lp__", "m"}
    assert draws["lp__"].tolist() == [[-1, -2]] * 2
    assert draws["m"][1, 0].tolist() == [[11, 12, 13], [21, 22, 23]]
    assert np.isnan(draws["m"][0, 1, 1, 2])


@pytest.mark.filterwarnings("ignore:loadtxt")
@pytest.mark.parametrize("length", [0, 30, 100, 107, 120, 130])
def test_output_cut_short_by_a_full_disk_is_the_machines_fault(tmp_path, length):
    with pytest.raises(MachineError, match="Free some space"):
        run(tmp_path, writing(OUTPUT[:length]))


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("kill -9 $$", MachineError, "stopped"),
        ("kill -TERM $$", MachineError, "stopped"),
        ("echo std::bad_alloc >&2; exit 1", MachineError, "memory"),
        ("echo Initialization failed. >&2; exit 1", SamplerError, "Initialization failed"),
    ],
)
def test_machine_faults_are_told_from_model_faults(tmp_path, script, error, message):
    with pytest.raises(error, match=message):
        run(tmp_path, script)
