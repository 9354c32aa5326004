"""200 awkward designs, against lmerTest and glmer. Run with -s to see the figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks.peers import run_r
from tests.models.mixed.random_designs import random_case
from valcard.models.mixed.datafit import fit_data

pytestmark = pytest.mark.slow
TOLERANCES = {
    "gaussian": {"criterion": 0.001, "estimate": 0.001, "se": 0.001, "df": 0.01, "mode": 0.01},
    "binomial": {"criterion": 0.01, "estimate": 0.02, "se": 0.01, "mode": 0.02},
}
SAME_OPTIMUM = 1e-4


def described(case, ours, file):
    case.data.to_csv(file)
    groups = {
        name: {"terms": group.terms, "covariance": group.covariance.tolist()}
        for name, group in ours.groups.items()
    }
    model = {name: getattr(case, name) for name in ("kind", "formula", "family", "method")}
    return (
        model
        | {"file": str(file), "fixed": ours.fixed, "groups": groups}
        | {"scale": ours.residual_sd or 1}
    )


def differences(case, ours, theirs):
    rows = pd.DataFrame(ours.fit.estimates.labels).assign(**ours.fit.estimates.columns)
    fixed, criterion = rows[: len(ours.fixed)], ours.fit.diagnostics["criterion"]
    found = {
        "family": case.family,
        "converged": ours.fit.status == "ok",
        "singular": ours.fit.diagnostics["singular"],
        "excess": criterion - theirs["criterion"],
        "criterion": abs(criterion - theirs["at_ours"]),
        "estimate": abs((fixed.estimate - theirs["estimate"]) / fixed.se).max(),
        "printed_se": abs(fixed.se / theirs["printed_se"] - 1).max(),
        "se": abs(fixed.se / theirs["se"] - 1).max(),
    }
    if "df" in theirs:
        found["df"] = abs(fixed.df / theirs["df"] - 1).max()
    if "joint" in theirs:
        joint = [ours.joint["k"][0], rows.df[rows.term == "k"].item()]
        found["df"] = max(found["df"], *abs(np.divide(joint, theirs["joint"]) - 1))
    if theirs["modes"]:
        units = rows.query("level == 'subject' and group == 's' and term == 'Intercept'")
        modes = units.estimate - ours.fixed["Intercept"]
        found["mode"] = abs((modes - theirs["modes"]) / units.se).max()
    return found


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lme4")
    cases = [random_case(seed) for seed in range(200)]
    ours = [fit_data(case.data, case.formula, case.family, case.method) for case in cases]
    request = [described(cases[at], ours[at], folder / f"{at}.csv") for at in range(len(cases))]
    (folder / "cases.json").write_text(json.dumps(request))
    theirs = json.loads(run_r(Path(__file__).with_name("lme4_fits.R"), folder / "cases.json"))
    assert [each for each in theirs if "error" in each] == []
    return pd.DataFrame(map(differences, cases, ours, theirs))


@pytest.mark.parametrize("family", TOLERANCES)
def test_the_optimum_is_never_worse_and_lme4_confirms_its_value(table, family):
    rows = table[table.family == family]
    print(
        f"\n{family}: {len(rows)} designs, {rows.singular.sum()} singular, "
        f"{(rows.excess < -SAME_OPTIMUM).sum()} better than lme4; worst excess "
        f"{rows.excess.max():.1e}; deviances within {rows.criterion.max():.1e}"
    )
    assert rows.converged.all()
    assert rows.excess.max() < TOLERANCES[family]["criterion"]
    assert rows.criterion.max() < TOLERANCES[family]["criterion"]


@pytest.mark.parametrize("family", TOLERANCES)
def test_at_the_same_optimum_the_results_agree(table, family):
    tolerances = pd.Series(TOLERANCES[family])
    same = table[(table.family == family) & (table.excess > -SAME_OPTIMUM)]
    print(same.groupby("singular").printed_se.agg(["size", "median", "max"]))
    rows = same[tolerances.index]
    print(f"\n{family}: largest differences in {len(rows)} designs\n{rows.max()}")
    assert len(rows) > 50
    outside = rows[(rows > tolerances).any(axis=1)]
    assert outside.empty, outside.to_string()
