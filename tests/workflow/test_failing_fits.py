"""A fit that fails is a row; a machine that fails is not."""

import pytest

import valcard
from tests.support import cell_files, write_study
from valcard.errors import MachineError
from valcard.launch import fitting
from valcard.models.mixed import MixedModel


@pytest.fixture
def failing(monkeypatch):
    """Makes the fits raise `error` wherever `when(data)` holds."""
    real = MixedModel.fitter

    def failing(error, when=lambda data: True):
        def fitter(self, design, analysis):
            fit = real(self, design, analysis)

            def maybe(data, rng):
                if when(data):
                    raise error
                return fit(data, rng)

            return maybe

        monkeypatch.setattr(MixedModel, "fitter", fitter)

    return failing


def test_a_crashed_fit_is_a_row_and_never_counts_as_not_significant(tmp_path, failing):
    failing(ArithmeticError("too steep"), when=lambda data: data["y"][0] > data["y"][1])
    study = write_study(tmp_path / "a.yaml", replications=30, truth__population__load=100)
    results = valcard.run_here(study, tmp_path / "a")
    fits = results.read("fits")
    failed = fits[fits["status"] == "error"]
    assert len(fits) == 30 and 0 < len(failed) < 30
    assert set(failed["message"]) == {"ArithmeticError: too steep"}
    power = results.read("metrics").query("metric == 'detection' and term == 'load'").iloc[0]
    assert (power["value"], power["n"]) == (1, 30 - len(failed))
    assert "too steep" in valcard.render(results).read_text()


@pytest.mark.parametrize(("replications", "tried"), [(500, 10), (3, 3)])
def test_a_run_stops_when_the_first_fits_all_fail(tmp_path, failing, replications, tried):
    failing(ArithmeticError("too steep"))
    study = write_study(tmp_path / "a.yaml", replications=replications)
    with pytest.raises(valcard.ValcardError, match=f"first {tried} .* all failed.*too steep"):
        valcard.run_here(study, tmp_path / "a")
    assert not cell_files(tmp_path / "a")


@pytest.mark.parametrize("fault", [MachineError("killed"), OSError(28, "full"), MemoryError()])
def test_a_fault_of_the_machine_is_never_stored(tmp_path, failing, fault):
    study, calls = write_study(tmp_path / "a.yaml"), []
    failing(fault, when=lambda data: calls.append(1) or len(calls) == 4)
    with pytest.raises(type(fault)):
        valcard.run_here(study, tmp_path / "a")
    assert set(valcard.run_here(study, tmp_path / "a").read("fits")["status"]) == {"ok"}
    assert len(calls) == 7, "the three finished cells were not kept"


def test_code_edited_during_a_run_stores_nothing_under_the_old_key(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "code_digest", lambda model, analysis: "edited")
    with pytest.raises(valcard.ValcardError, match="changed during the run"):
        valcard.run_here(write_study(tmp_path / "a.yaml"), tmp_path / "a")
    assert not cell_files(tmp_path / "a")
