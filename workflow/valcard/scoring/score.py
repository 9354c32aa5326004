"""From a study's raw tables to its summary tables."""

from collections import defaultdict

import pandas as pd

from valcard.results import Results
from valcard.scoring import pooling
from valcard.scoring.agreement import agreement_table
from valcard.scoring.answers import answers_table
from valcard.scoring.assurance import assurance_table
from valcard.scoring.ceilings import ceiling_table
from valcard.scoring.changes import change_tables
from valcard.scoring.checks import compare
from valcard.scoring.convergence import convergence_table, message_table
from valcard.scoring.grid import Run, extreme_designs, judged_analysis, with_design_columns
from valcard.scoring.identifiability import identifiability_table
from valcard.scoring.metrics import design_metrics
from valcard.scoring.prior import prior_histograms, prior_table
from valcard.scoring.replications import by_replication
from valcard.scoring.samples import distribution_table, example_table
from valcard.scoring.summaries import SUMMARY_TABLES
from valcard.scoring.verdicts import verdict_table

type Tables = dict[str, pd.DataFrame]

_FITS = {"recovery": "fits", "null_effects": "null_fits", "calibration": "calibration_fits"}
_KEPT_WHEN_EMPTY = ("metrics", "answers", "verdicts", "comparisons", "changes")


def score(results: Results, earlier: Results | None = None) -> None:
    """Writes the summary tables that apply and removes the others."""
    run = results.run
    tables = _fit_counts(results) | _null_effects(results) | _prior(results)
    if results.has("estimates"):
        tables |= _recovery(results)
    ranks = results.read("calibration_ranks") if results.has("calibration_ranks") else None
    tables |= compare(tables, ranks, run)
    tables["verdicts"] = verdict_table(tables["comparisons"], run)
    if earlier is not None:
        tables |= change_tables(tables.get("metrics"), tables["verdicts"], run, earlier)
        tables["changes"] = with_design_columns(tables["changes"], run)
    for name in SUMMARY_TABLES:
        if name in tables and (len(tables[name]) or name in _KEPT_WHEN_EMPTY):
            results.write(name, tables[name])
        else:
            results.remove(name)


def _stack(parts: list[pd.DataFrame]) -> pd.DataFrame:
    # An empty part has no dtypes of its own, and would turn numbers into objects.
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def _null_designs_in_grid(run: Run) -> list[int]:
    """The null stage repeats the fits of these, which must be counted once."""
    seeds = {design["seed"] for design in run["designs"]}
    return [index for index, design in enumerate(run["null_designs"]) if design["seed"] in seeds]


def _fit_counts(results: Results) -> Tables:
    parts = defaultdict(list)
    for stage, name in _FITS.items():
        if results.has(name):
            fits = results.read(name)
            if stage == "calibration":
                fits["analysis"] = judged_analysis(results.run)
            if stage == "null_effects" and results.has("fits"):
                fits = fits[~fits["design"].isin(_null_designs_in_grid(results.run))]
            fits["stage"] = stage
            parts["stages"].append(convergence_table(fits, ["stage", "analysis"]))
            parts["messages"].append(message_table(fits).assign(stage=stage))
            if stage == "recovery":
                counts = convergence_table(fits, ["design", "analysis"])
                parts["convergence"].append(with_design_columns(counts, results.run))
    return {name: _stack(tables) for name, tables in parts.items()}


def _recovery(results: Results) -> Tables:
    run, parts = results.run, defaultdict(list)
    alpha, judged = run["study"]["targets"]["alpha"], judged_analysis(run)
    extremes = extreme_designs(run)
    fits = results.read("fits").groupby("design")
    for design in range(len(run["designs"])):
        estimates = results.read("estimates", design)
        replications = by_replication(estimates, alpha)
        parts["metrics"].append(
            design_metrics(replications, fits.get_group(design)).assign(design=design)
        )
        parts["coverage"].append(pooling.coverage_sums(replications))
        if len(run["analyses"]) > 1:
            parts["agreement"].append(
                agreement_table(estimates, judged, alpha).assign(design=design)
            )
        if design in extremes:
            own = estimates[estimates["analysis"] == judged]
            parts["examples"].append(example_table(own))
            parts["distributions"].append(distribution_table(own, alpha))
    coverage = pooling.pooled_coverage(_stack(parts.pop("coverage")))
    tables = {name: _stack(tables) for name, tables in parts.items()}
    tables["ceilings"] = ceiling_table(run)
    if run["analyses"][0]["bayesian"]:
        tables["identifiability"] = _identifiability(results, tables["metrics"], extremes[1])
    tables = {name: with_design_columns(table, run) for name, table in tables.items()}
    assurance = assurance_table(tables["metrics"], run)
    answers = answers_table(tables["metrics"], assurance, run)
    return tables | {"coverage": coverage, "assurance": assurance, "answers": answers}


def _identifiability(results: Results, metrics: pd.DataFrame, design: int) -> pd.DataFrame:
    judged, tradeoffs = judged_analysis(results.run), None
    if results.has("tradeoffs"):
        tradeoffs = results.read("tradeoffs", design)
        tradeoffs = tradeoffs[tradeoffs["analysis"] == judged]
    own = metrics[(metrics["design"] == design) & (metrics["analysis"] == judged)]
    return identifiability_table(own, tradeoffs)


def _null_effects(results: Results) -> Tables:
    """False positives, from the null stage's tables, or else from the grid's null designs."""
    run, parts = results.run, []
    name, key = (
        ("null_estimates", "null_designs")
        if results.has("null_estimates")
        else ("estimates", "designs")
    )
    for design, point in enumerate(run[key] if results.has(name) and run["effects"] else []):
        if key == "null_designs" or point["null"]:
            columns = ["replication", "analysis", "level", "group", "term", "p"]
            replications = by_replication(
                results.read(name, design, columns), run["study"]["targets"]["alpha"]
            )
            parts.append(pooling.null_sums(replications, run["effects"]).assign(design=design))
    if not parts:
        return {}
    sums = _stack(parts)
    by_design = pooling.pool(sums, ["design", "analysis", "term"]).drop(columns="units")
    return {
        "false_positives": pooling.pool(sums, ["analysis", "term"]),
        "null_rates": with_design_columns(by_design, run, key),
    }


def _prior(results: Results) -> Tables:
    if not results.has("prior_predictions"):
        return {}
    predictions, statistics = results.read("prior_predictions"), results.run["model"]["statistics"]
    if predictions.empty:
        return {}
    return {
        "prior": prior_table(predictions, statistics),
        "prior_histograms": prior_histograms(predictions, statistics),
    }
