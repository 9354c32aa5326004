"""Users' models: loading, explaining mistakes, and what they get without writing it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.manual import run_page
from tests.support import ROOT
from valcard.errors import InputError
from valcard.models.bayes.loading import load_model_file
from valcard.models.bayes.trial import try_model
from valcard.rows import RANK_DRAWS
from valcard.study.schema import Point, Settings

CONJUGATE = ROOT / "tests" / "models" / "faulty" / "conjugate.py"
POINT = Point.read(
    {
        "design": {"subjects": 8, "trials": 10},
        "truth": {"population": {"mean": 1}, "subject": {"sd": {"mean": 0.5}}},
    }
)


def analyses(model, **settings):
    return model.analyses(Settings.read({"model": "own.py", **settings}), POINT.design)


def edited(folder, old, new):
    text = CONJUGATE.read_text()
    assert old in text
    (folder / "my model.py").write_text(text.replace(old, new))
    return folder / "my model.py"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'rng.normal(values["mean"], 1',
            'rng.normal(values["mu"], 1',
            r"line \d+: 'mu' is not a par",
        ),
        ('(len(values["mean"]), trials))}', "(8, trials)).T}", r"'y' with shape \(10, 8\)"),
        ('return {"y": rng', 'return {"y": np.random', "`simulate` ignores the random generator"),
        ('return {"y": rng', 'return {"subject": rng', "Rename"),
        ("mean = rng.normal", "mean = np.random.normal", "`fit` ignores the random generator"),
        ('"sd": sd[..., None],', "", "no draws of `sd`"),
        ('"sd": sd[..., None]', '"sd": sd', r"must be \(chains, draws, 1\)"),
        ('"sd": sd[..., None]', '"sd": np.nan * sd[..., None]', "not finite"),
        ("** 2) / 2", "** 2).sum()", "one number per row"),
        ('lambda data: data["y"]', 'lambda data: data["z"]', r"line \d+: KeyError: 'z'"),
        ("model = Hier", "mine = Hier", "defines no model"),
        ("def fit(", "def fit((", "SyntaxError"),
        ('Parameter("mean",', 'Parameter("mean", link="probit",', "not a link"),
        ('prior="normal(0, 2)"', 'prior="normal(0)"', r"Write normal\(mean, sd\)"),
        ("fit=fit,", "", "either `stan` or `fit`"),
        ("fit=fit,", 'stan="absent.stan",', "absent.stan does not exist"),
        ("fit=fit,", 'stan="my model.py",', "does not compile"),
    ],
)
def test_a_mistake_is_explained(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message) as raised:
        model = load_model_file(edited(tmp_path, old, new))
        try_model(model, POINT, analyses(model))
    assert raised.value.place[0] == "model"


def test_imported_neighbours_are_in_the_cache_key_and_never_stale(tmp_path):
    path = edited(tmp_path, "model = H", "from naming import NAME\nmodel = H")
    path.write_text(path.read_text().replace('"conjugate normal model"', "NAME"))
    for name in ("first", "other"):
        (tmp_path / "naming.py").write_text(f"NAME = '{name}'")
        model = load_model_file(path)
        assert model.name == name
    assert {path, tmp_path / "naming.py"} <= set(model.sources(analyses(model)["hierarchical"]))


def test_estimates_summarise_the_draws():
    model, rng = load_model_file(CONJUGATE), np.random.default_rng(1)
    try_model(model, POINT, analyses(model))
    point = Point(design=POINT.design.model_copy(update={"missing": 0.2}), truth=POINT.truth)
    data = model.simulator(point)(rng).data
    assert 0 < np.isnan(data["y"]).sum() < 40
    fit = model.fitter(point.design, analyses(model)["hierarchical"])(data, rng)
    found, mean = pd.DataFrame(fit.estimates.columns), fit.draws["mean"]
    assert fit.status == "ok"
    assert found.loc[0, ["lower", "lower50", "estimate", "upper50", "upper"]].tolist() == (
        pytest.approx(np.quantile(mean, [0.025, 0.25, 0.5, 0.75, 0.975]))
    )
    assert found.p[0] == pytest.approx(2 * (mean < 0).mean())
    assert found.contraction[0] == pytest.approx(1 - mean.var(ddof=1) / 2**2)
    half_normal = 1 - fit.draws["sd(mean)"].var(ddof=1) / stats.halfnorm.var()
    assert found.contraction[1] == pytest.approx(half_normal)
    assert found.link_mean.iloc[-1] == pytest.approx(fit.draws["mean[8]"].mean())


def prior_only(problem, effort, rng):
    run = (effort.chains, effort.draws, 1)
    sd = np.abs(rng.standard_normal(run))
    deviation = sd[..., None] * rng.standard_normal((*run, len(problem.layout.subjects)))
    return {"population": rng.normal(0, 2, run), "sd": sd, "deviation": deviation}


@pytest.mark.parametrize("joint", ["log_likelihood", "data_distance"])
@pytest.mark.parametrize("ignores_data", [False, True])
def test_only_the_joint_rank_exposes_a_fit_that_ignores_its_data(joint, ignores_data):
    model, rng = load_model_file(CONJUGATE), np.random.default_rng(1)
    model = replace(model, fit=prior_only) if ignores_data else model
    model = model if joint == "log_likelihood" else replace(model, log_likelihood=None)
    chosen = analyses(model, sampler={"draws": 150, "attempts": 1})["hierarchical"]
    calibrate = model.calibrator(POINT.design, chosen)
    ranks = pd.DataFrame(calibrate(rng).ranks for _ in range(100))
    assert list(ranks) == ["mean", "sd(mean)", "mean[1]", joint]
    p = stats.kstest((ranks + 0.5) / (RANK_DRAWS + 1), "uniform").pvalue
    assert (p < 1e-3).tolist() == [False, False, False, ignores_data]


def test_the_mixture_example_is_short():
    files = [ROOT / "examples" / "mixture" / f"mixture.{end}" for end in ("py", "stan")]
    assert sum(len(file.read_text().splitlines()) for file in files) < 100


def test_the_manual_page_works_outside_the_checkout(tmp_path):
    folder = tmp_path / "my lab"
    folder.mkdir()
    run_page("own-model.md", folder)
    results = folder / "results" / "contrast"
    assert "psychometric model" in (results / "card.html").read_text()
    assert set(pd.read_parquet(results / "tables" / "fits.parquet").status) == {"ok"}
    verdicts = pd.read_csv(results / "tables" / "verdicts.csv")
    assert {"calibration", "prior", "coverage"} <= set(verdicts.check)
    assert "failed" not in set(verdicts.outcome)
