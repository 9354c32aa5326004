"""Stored fits by lme4 and lmerTest, and the article's published figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.models.mixed.studies import crossed, replicate, table
from valcard.models.mixed.datafit import fit_data
from valcard.models.mixed.summary import summary

REFERENCE = Path(__file__).parents[2] / "reference" / "mixed"


@pytest.mark.parametrize("path", sorted(REFERENCE.glob("*.json")), ids=lambda path: path.stem)
def test_a_stored_fit_is_reproduced(path):
    theirs = json.loads(path.read_text())
    gaussian = theirs["family"] == "gaussian"
    data = pd.read_csv(REFERENCE / theirs["data"])
    fit = fit_data(data, theirs["formula"], theirs["family"], theirs["method"]).fit
    assert (fit.status, fit.diagnostics["singular"]) == ("ok", theirs["singular"])
    criterion, estimate, se = (0.001, 0.001, 0.001) if gaussian else (0.01, 0.02, 0.01)
    assert fit.diagnostics["criterion"] == pytest.approx(theirs["criterion"], abs=criterion)

    rows = table(fit.estimates)
    for fixed in theirs["fixed"]:
        row = rows.loc["population", "", fixed["term"].strip("()"), ""]
        assert row.estimate == pytest.approx(fixed["estimate"], abs=estimate * row.se)
        assert row.se == pytest.approx(fixed["std.error"], rel=se)
        assert row.p == pytest.approx(fixed["p.value"], abs=0.003)
        assert row.df == pytest.approx(fixed["df"] or np.nan, rel=0.01, nan_ok=True)
    for random in theirs["random"]:
        kind, term = random["term"].replace("(Intercept)", "Intercept").split("__")
        label = ({"sd": "sd", "cor": "correlation"}[kind], random["group"].removesuffix(".1"))
        label += (term.replace(".", "~"), "")
        if term == "Observation":
            label = ("sd", "residual", "residual", "")
        assert rows.estimate[label] == pytest.approx(random["estimate"], rel=0.002, abs=0.002)


def test_the_summary_shows_the_articles_table():
    data = pd.read_csv(REFERENCE / "crossed.csv")
    text = summary(fit_data(data, "RT ~ category + (1 | item_id) + (1 + category | subj_id)"))
    lines = [line.split() for line in text.splitlines()]
    assert ["REML", "criterion:", "67740.7"] in lines
    assert ["category", "39.472", "19.793", "56.30", "1.994", "0.051"] in lines
    assert ["category", "3298.2", "57.43", "0.12"] in lines
    assert "category is coded -0.5 for ingroup and +0.5 for outgroup." in text


@pytest.mark.slow
def test_the_published_sweeps_are_reproduced_by_ml():
    """Two-sample tests at 5%, corrected for the number of figures. Run with -s to see them."""
    published, runs = pd.read_csv(REFERENCE / "published-power.csv"), 1000
    found = []
    for row in published.itertuples():
        study = crossed(row.n_subj, 2 * row.n_ingroup, row.beta_1, row.omega_0, row.tau_0)
        fits = replicate(study, {"method": "ML"}, runs, seed=row.Index)
        assert {fit.status for fit in fits} == {"ok"}
        p, se = (np.array([fit.estimates.columns[name][1] for fit in fits]) for name in ("p", "se"))
        ours = int((p < 0.05).sum())
        counts = [[ours, runs - ours], [row.significant, row.runs - row.significant]]
        z = (se.mean() - row.mean_se) / (se.std(ddof=1) * np.sqrt(1 / runs + 1 / row.runs))
        found.append((stats.fisher_exact(counts).pvalue, 2 * stats.norm.sf(abs(z))))
    print(f"\n{len(found)} designs; smallest p for power and for mean SE: {np.min(found, axis=0)}")
    assert np.min(found) > 0.05 / np.size(found)
