"""The fast Stan program samples the posterior that the plain model defines."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.models.ezdm.support import (
    FACTORS,
    REFERENCE,
    analysis,
    column,
    log_density,
    point,
    simulate_and_fit,
)
from valcard.models.bayes import model as framework
from valcard.models.bayes.coordinates import decode
from valcard.models.bayes.options import JointPrior
from valcard.models.bayes.structure import Structure
from valcard.models.ezdm import model
from valcard.models.ezdm.cumulants import cumulants
from valcard.models.ezdm.datafit import fit_summaries
from valcard.study.schema import Factor

PRIORS = {
    "population": {"bound": "student_t(4, 0.1, 0.5)", "ndt": "logistic(-1.5, 0.3)"},
    "sd": {"bound": "gamma(2, 6)", "ndt": "normal(0.1, 0.3)"},
    "correlation": "lkj(1.5)",
}
DENSITIES = {
    "cauchy(0, 1)": stats.cauchy(),
    "student_t(4, 0.1, 0.5)": stats.t(4, 0.1, 0.5),
    "logistic(-1.5, 0.3)": stats.logistic(-1.5, 0.3),
    "normal(0, 1)": stats.norm(),
    "normal(0, 0.3)": stats.norm(0, 0.3),
    "normal(0.1, 0.3)": stats.norm(0.1, 0.3),
    "exponential(1)": stats.expon(),
    "exponential(2)": stats.expon(scale=0.5),
    "gamma(2, 6)": stats.gamma(2, scale=1 / 6),
}


def plain_density(draw, table, chosen):
    """The model as the methods page states it, with SciPy's densities."""
    priors, total = chosen["priors"], 0
    for kind in ("population", "sd"):
        pairs = zip(priors[kind].values(), draw[kind], strict=True)
        total += sum(DENSITIES[text].logpdf(value) for text, value in pairs)
    if size := len(draw["sd"]):
        upper = np.zeros((size, size))
        upper[np.triu_indices(size, 1)] = draw["correlation"] if priors["correlation"] else 0
        correlation = upper + upper.T + np.eye(size)
        total += (1.5 - 1) * np.linalg.slogdet(correlation)[1]
        covariance = correlation * np.outer(draw["sd"], draw["sd"])
        total += stats.multivariate_normal(cov=covariance).logpdf(draw["deviation"].T).sum()
    codes = {"": 1}
    if "load" in table:
        load, group = (table["load"] == "low") - 0.5, (table["group"] == "old") - 0.5
        codes |= {"load": load, "group": group, "load:group": load * group}
    eta = dict.fromkeys(("drift", "bound", "ndt"), np.zeros(len(table["subject"])))
    by_row = draw["deviation"][:, table["subject"] - 1]
    for names, values in ((priors["population"], draw["population"]), (priors["sd"], by_row)):
        for name, value in zip(names, values, strict=True):
            parameter, _, effect = name.partition(".")
            eta[parameter] = eta[parameter] + codes[effect] * value
    z, n = np.exp(eta["bound"]) / 2, table["n_trials"]
    k1, k2, k3, k4 = (k * z ** (2 * j) for j, k in enumerate(cumulants(eta["drift"] * z), 1))
    if chosen["likelihood"] == "textbook":
        k3 = k4 = 0
    W, C = k4 / n + 2 * k2**2 / (n - 1), k3 / n
    mean = np.exp(eta["ndt"]) + k1 + C / W * (table["var_rt"] - k2)
    return total + np.sum(
        stats.binom.logpmf(table["n_upper"], n, 1 / (1 + np.exp(-2 * eta["drift"] * z)))
        + stats.gamma.logpdf(table["var_rt"], k2**2 / W, scale=W / k2)
        + stats.norm.logpdf(table["mean_rt"], mean, np.sqrt(k2 / n - C**2 / W))
    )


class HandedOverError(Exception):
    """Carries the data that Stan would have been given."""


@pytest.mark.parametrize(
    ("factors", "options"),
    [
        ({}, {}),
        ({}, {"likelihood": "textbook"}),
        ({}, {"varying": ["drift", "ndt"], "correlations": False}),
        ({}, {"varying": "bound"}),
        ({}, {"varying": []}),
        (FACTORS, {}),
        (FACTORS, {"effects": ["drift.load", "bound.group"]}),
    ],
)
def test_the_program_is_the_plain_density_times_a_jacobian(factors, options, tmp_path, monkeypatch):
    def hand_over(_, data, *__):
        raise HandedOverError(data)

    monkeypatch.setattr(framework, "sample", hand_over)
    rng = np.random.default_rng(1)
    study = point(subjects=6, trials=30, missing=0.2, factors=factors)
    chosen, table = analysis(study.design, options, priors=PRIORS), model.simulator(study)(rng).data
    table = {name: np.delete(values, 2 if factors else []) for name, values in table.items()}
    with pytest.raises(HandedOverError) as handed:
        model.fitter(study.design, chosen)(table, rng)
    (data,) = handed.value.args
    # No sketch may change the posterior, so bend every coordinate at random.
    for flag, name in (("is_skewed", "subject_skew"), ("is_curved", "subject_curve")):
        data[flag] = np.ones_like(data[flag])
        data[name] = rng.uniform(-0.1, 0.1, data[name].shape)
    names = chosen["priors"]["population"], chosen["priors"]["sd"]
    prior = JointPrior.of(chosen, Structure(model.parameters, study.design, *names))
    ends = np.cumsum([len(names[0]), len(data["variation_centre"]), 6 * len(names[1])])

    def decoded(points):
        population, variation, deviation, _ = np.split(points[None], ends, axis=2)
        deviation = deviation.reshape(1, len(points), len(names[1]), 6).mT
        z = {"population_z": population, "variation_z": variation, "deviation_z": deviation}
        return {name: values[0] for name, values in decode(z, data, prior).items()}

    def expected(z):
        steps = 1e-5 * np.eye(len(z))
        draws = decoded(np.vstack([z + steps, z - steps, z]))
        flat = np.hstack([values.reshape(len(values), -1) for values in draws.values()])
        jacobian = np.linalg.slogdet((flat[: len(z)] - flat[len(z) : -1]) / 2e-5)[1]
        return plain_density({k: v[-1] for k, v in draws.items()}, table, chosen) + jacobian

    points = rng.standard_normal((5, ends[-1]))
    direction = 1e-5 * rng.standard_normal(ends[-1])
    nearby = [points[0] + direction, points[0] - direction]
    stan = log_density(model.program.compile(), data, np.vstack([points, *nearby]), tmp_path)
    assert np.ptp(stan[:5, 0] - [expected(z) for z in points]) < 1e-5
    assert stan[0, 1:] @ direction == pytest.approx((stan[5, 0] - stan[6, 0]) / 2, rel=1e-4)


@pytest.mark.parametrize("name", ["standard", "near-zero-drift"])
def test_the_reference_posteriors_are_reproduced(name):
    reference = pd.read_csv(REFERENCE / f"{name}.posterior.csv", dtype={"unit": str}).fillna("")
    reference = reference.set_index(["level", "term", "unit"])
    fit = fit_summaries(pd.read_csv(REFERENCE / f"{name}.csv"), {}, seed=1)
    found = pd.DataFrame({each: column(fit.estimates, each) for each in fit.estimates.columns})
    assert fit.status == "ok"
    assert set(found.index) == set(reference.index)
    found = found.loc[reference.index]
    assert ((found.estimate - reference.estimate).abs() / reference.posterior_sd).max() < 0.15
    assert ((found.upper - found.lower) / (reference.upper - reference.lower) - 1).abs().max() < 0.2


def test_the_generator_alone_decides_a_fit():
    first, again, other = (simulate_and_fit(point(), seed=seed)[1] for seed in (1, 1, 2))
    assert np.array_equal(first.draws["lp__"], again.draws["lp__"])
    assert not np.array_equal(first.draws["lp__"], other.draws["lp__"])


def test_a_fit_that_misses_the_gate_is_repeated_and_every_attempt_is_recorded():
    _, fit = simulate_and_fit(point(), sampler={"draws": 50, "attempts": 2})
    assert (fit.status, fit.diagnostics["attempts"]) == ("unconverged", 2)
    assert "Attempt 1, 4 x 50 draws" in fit.message
    assert "Attempt 2, 4 x 100 draws" in fit.message
    _, fit = simulate_and_fit(point(), sampler={"draws": 200})
    assert (fit.status, fit.diagnostics["attempts"]) == ("ok", 2)


@pytest.mark.parametrize(
    "study",
    [
        point({"drift": 0}),
        point({"drift": -1.5}),
        point({"drift": 3, "bound": 1.5}),
        point(sd={"ndt": 0}),
        point(trials=10),
        point(trials=3000),
    ],
    ids=["chance", "negative", "99% correct", "no variation", "few trials", "many trials"],
)
def test_hard_data_pass_the_gate(study):
    assert simulate_and_fit(study)[1].status == "ok"


def test_effects_are_recovered_from_rows_in_any_order_with_some_absent():
    effects = {"drift.load": 0.6, "bound.group": 0.5}
    study = point(effects, {"drift.load": 0.3}, subjects=16, trials=400, factors=FACTORS)
    simulated = model.simulator(study)(np.random.default_rng(1))
    table = pd.DataFrame(simulated.data).sample(29, random_state=1)
    fit = fit_summaries(table, {name: Factor(**given) for name, given in FACTORS.items()}, seed=1)
    truth, mean, sd = (
        pd.Series(column(rows, name))
        for rows, name in (
            (simulated.truth, "link_truth"),
            (fit.estimates, "link_mean"),
            (fit.estimates, "link_sd"),
        )
    )
    z = ((mean - truth) / sd).dropna()
    assert z["population"].abs().max() < 3.5
    assert z["subject"].abs().max() < 4
    p = column(fit.estimates, "p")
    assert max(p["population", name, ""] for name in effects) < 0.01


@pytest.mark.parametrize("shift", [0, 30])
def test_a_rerun_drops_a_sketch_only_if_it_missed(shift, monkeypatch):
    centres, sketch, sample = [], framework.sketch_data, framework.sample

    def shifted(problem, likelihood, start):
        data = sketch(problem, likelihood, start)
        if likelihood:
            data["population_centre"][0] += shift * 0.15  # about its posterior SD
        return data

    def watched(executable, data, *rest):
        centres.append(data["population_centre"][0])
        return sample(executable, data, *rest)

    monkeypatch.setattr(framework, "sketch_data", shifted)
    monkeypatch.setattr(framework, "sample", watched)
    # Too few draws for the gate, so there is a second attempt.
    simulate_and_fit(point(), sampler={"draws": 50, "attempts": 2})
    assert centres[1] == (0 if shift else centres[0])
