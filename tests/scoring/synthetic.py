"""Raw tables with known properties, written as the workflow writes them."""

import json
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from valcard.layout import FORMAT
from valcard.results import Results
from valcard.rows import ESTIMATE_COLUMNS, RANK_DRAWS, TRUTH_COLUMNS
from valcard.scoring.judge import Share
from valcard.scoring.score import score
from valcard.study.schema import Settings

LABELS = ["analysis", "level", "group", "term", "unit"]
SUBJECT_SD = 1.0


def standard_error(subjects):
    return 1 / np.sqrt(subjects)


def share_of(hits, n):
    """A comparison under the default limits of the coverage check."""
    labels = dict.fromkeys(("check", "quantity", "metric", "stage"), "")
    limits = {"side": 1, "tolerance": 0.925, "gross": 0.85, "sound": 0.95}
    return Share(**labels, **limits, value=hits / n, mcse=np.nan, n=n, units=n, replications=n)


def normal_rows(truth, estimate, se):
    """The columns of a normal posterior, or of a z test."""
    return {
        "truth": truth,
        "link_truth": truth,
        "estimate": estimate,
        "link_mean": estimate,
        "se": se,
        "link_sd": se,
        "lower": estimate + ndtri(0.025) * se,
        "upper": estimate + ndtri(0.975) * se,
        "lower50": estimate + ndtri(0.25) * se,
        "upper50": estimate + ndtri(0.75) * se,
        "p": 2 * ndtr(-np.abs(estimate) / se),
    }


def _estimates(values, rng, *, replications, term, narrowing, shift, contraction, subject_rows):
    subjects, numbers = values["subjects"], np.arange(1, replications + 1)
    se, parts = standard_error(subjects), []
    for name, truth in (("Intercept", 1.0), (term, values[f"population.{term}"])):
        rows = normal_rows(truth, rng.normal(truth + shift, se, replications), se * narrowing)
        labels = {"replication": numbers, "level": "population", "term": name, "unit": ""}
        parts.append(pd.DataFrame(labels | rows | {"contraction": contraction}))
    if subject_rows:
        truth = rng.normal(0, SUBJECT_SD, replications * subjects)
        noise = 10 / values["trials"]
        reliability = 1 / (1 + noise)
        posterior = reliability * rng.normal(truth, np.sqrt(noise))
        labels = {"replication": numbers.repeat(subjects), "level": "subject", "term": "Intercept"}
        units = {"unit": np.tile(np.arange(1, subjects + 1).astype(str), replications)}
        parts.append(
            pd.DataFrame(labels | units | normal_rows(truth, posterior, np.sqrt(1 - reliability)))
        )
    return pd.concat(parts, ignore_index=True).assign(group="")


def write_study(
    directory,
    *,
    subjects=(20, 80),
    trials=(10,),
    effects=(0.0, 0.5),
    replications=200,
    term="load",
    analyses=None,
    bayesian=False,
    subject_rows=True,
    failed=0.0,
    unconverged=0.0,
    shift=0.0,
    contraction=0.9,
    tradeoff=0.1,
    rank_power=1.0,
    prior_scale=1.0,
    skipped=(),
    seed=1,
    earlier=None,
    **settings,
):
    """Writes and scores a study of z tests. `analyses` gives each one's SE over the right SE."""
    results, rng, analyses = (
        Results(directory),
        np.random.default_rng(seed),
        analyses or {"main": 1},
    )
    columns = ["subjects", "trials", f"population.{term}"]
    grid = [dict(zip(columns, point, strict=True)) for point in product(subjects, trials, effects)]
    raw = {"fits": [], "estimates": [], "tradeoffs": []}
    for design, values in enumerate(grid):
        for analysis, narrowing in analyses.items():
            place = values | {"design": design}
            order = np.arange(replications) / replications
            status = np.select(
                [order < failed, order < failed + unconverged], ["error", "unconverged"], "ok"
            )
            cells = place | {"replication": np.arange(1, replications + 1), "analysis": analysis}
            diagnostics = {"criterion": 1.0, "singular": order > 0.9}
            if bayesian:
                diagnostics = {"rhat": np.where(status == "ok", 1.004, 1.2), "ess_bulk": 900.0}
                diagnostics |= {
                    "ess_tail": 700.0,
                    "divergences": 0,
                    "lowest_ess": "sd",
                    "attempts": 1,
                }
            message = np.where(status == "ok", "", f"{term} went wrong")
            fits = pd.DataFrame(
                cells | {"status": status, "message": message, "cpu_seconds": 0.5} | diagnostics
            )
            rows = _estimates(
                values,
                rng,
                replications=replications,
                term=term,
                narrowing=narrowing,
                shift=shift,
                contraction=contraction if bayesian else np.nan,
                subject_rows=subject_rows,
            ).assign(analysis=analysis, **place)
            rows = rows[rows["replication"].isin(fits["replication"][status != "error"])]
            raw["fits"].append(fits)
            raw["estimates"].append(
                rows.reindex(
                    columns=[*place, "replication", *LABELS, *TRUTH_COLUMNS, *ESTIMATE_COLUMNS]
                )
            )
            pairs = {
                "term": f"Intercept~{term}",
                "correlation": rng.normal(tradeoff, 0.002, replications),
            }
            raw["tradeoffs"].append(pd.DataFrame(cells | pairs)[status != "error"])
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in raw.items()}
    tables["estimates"] = tables["estimates"].astype(dict.fromkeys(LABELS, "category"))
    applicable = ["recovery", "null_effects", *(["calibration", "prior"] if bayesian else [])]
    run = [
        stage
        for stage in applicable
        if stage not in skipped and (stage != "null_effects" or 0 in effects)
    ]
    tables |= _bayesian_stages(run, rng, term, rank_power, prior_scale)
    if not bayesian:
        del tables["tradeoffs"]
    for name, table in tables.items():
        results.write(name, table, csv=False)
    study = Settings(model="mixed", replications=replications, seed=seed, **settings)
    record = _record(study, grid, term, analyses, bayesian) | {
        "stages": {"applicable": applicable, "run": run}
    }
    (results.tables / "run.json").write_text(json.dumps(record))
    score(results, earlier)
    return results


def _bayesian_stages(stages, rng, term, rank_power, prior_scale):
    tables, numbers = {}, np.arange(1, 101)
    if "calibration" in stages:
        fits = {"replication": numbers, "status": "ok", "message": "", "cpu_seconds": 0.5}
        ranks = (rng.random(200) ** rank_power * (RANK_DRAWS + 1)).astype(int)
        tables["calibration_fits"] = pd.DataFrame(fits)
        tables["calibration_ranks"] = pd.DataFrame(
            {"replication": numbers.repeat(2), "quantity": ["Intercept", term] * 100, "rank": ranks}
        )
    if "prior" in stages:
        times = prior_scale * rng.lognormal(-0.3, 0.5, 2000)
        tables["prior_predictions"] = pd.DataFrame(
            {"replication": numbers.repeat(20), "statistic": "mean_rt", "value": times}
        )
    return tables


def _record(study, grid, term, analyses, bayesian):
    designs = [
        {
            "values": values,
            "design": {"subjects": values["subjects"], "trials": values["trials"]},
            "truth": {"population": {"Intercept": 1.0, term: values[f"population.{term}"]}},
            "seed": index,
            "null": not values[f"population.{term}"],
        }
        for index, values in enumerate(grid)
    ]
    stage = {"subjects": 20, "trials": 50, "simulations": 100, "method": "Priors were normal."}
    statistics = {"mean_rt": {"label": "mean RT (s)", "plausible": [0.15, 5], "log_axis": True}}
    return {
        "format": FORMAT,
        "name": "synthetic",
        "title": study.title or "synthetic",
        "study": study.model_dump(mode="json") | {"design": {}, "truth": {}},
        "model": {
            "name": "normal model",
            "simulation": "Estimates were drawn from normal distributions.",
            "scales": {},
            "units": {},
            "statistics": statistics if bayesian else {},
        },
        "effects": [term],
        "design_columns": list(grid[0]),
        "designs": designs,
        "null_designs": [design for design in designs if design["null"]],
        "analyses": [
            {"name": name, "method": "A z test.", "bayesian": bayesian} for name in analyses
        ],
        "calibration": stage if bayesian else None,
        "prior": stage if bayesian else None,
        "date": "2027-01-01",
        "versions": {"valcard": "0.1.0"},
        "hardware": {"cpu": "any"},
        "command": "valcard run synthetic.yaml",
    }
