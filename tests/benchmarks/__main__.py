"""Prints the tables of docs/benchmarks.md. Run `python -m tests.benchmarks [PART ...]`, alone."""

import os
import sys
from statistics import geometric_mean

from tests.benchmarks.peers import ONE_THREAD

os.environ.update(ONE_THREAD)

from tests.benchmarks import commands, ezdm, mixed
from tests.benchmarks.mixed_cases import UNUSUAL
from tests.support import ROOT, STUDIES
from valcard.launch.record import processor

SMALL = ("missing-trials",)
STANDARD, CROSSED = STUDIES / "ezdm-standard.yaml", STUDIES / "crossed.yaml"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)


def figure(value):
    return "" if value is None else f"{value:,.0f}" if value >= 20 else f"{value:.2g}"


def at_least(measure, value, target, unit="×"):
    shown = "1/{}" if unit == "1/" else "{}" + unit
    met = "met" if value >= target else "**missed**"
    return measure, shown.format(f"{target:g}"), shown.format(figure(value)), met


def under(measure, value, target, unit=" s"):
    return (
        measure,
        f"{target:,g}{unit}",
        figure(value) + unit,
        "met" if value < target else "**missed**",
    )


def diffusion():
    rows = ezdm.measure()
    columns = {
        "baseline_seconds": "brms, s",
        "baseline_ess": "Its ESS",
        "seconds": "valcard, s",
        "ess": "Our ESS",
        "ratio": "Ratio",
        "stan_ratio": "Samplers alone",
        "ratio_with_lp": "Counting `lp__`",
    }
    table(
        ["Subjects × trials", *columns.values()],
        [
            *(
                [f"{row['subjects']} × {row['trials']}", *(figure(row[name]) for name in columns)]
                for row in rows
            ),
            [
                "Geometric mean",
                *(figure(geometric_mean(row[name] for row in rows)) for name in columns),
            ],
        ],
    )
    ratios = [row["ratio"] for row in rows]
    baseline = 10 * sum(row["baseline_seconds"] for row in rows)
    single = commands.first_run(*commands.snakemake(STANDARD, 8))
    packed = commands.first_run(*commands.snakemake(STANDARD, 8, "job_seconds=10"))
    return [
        at_least(
            "Diffusion: lowest bulk ESS per CPU second against brms, geometric mean",
            geometric_mean(ratios),
            200,
        ),
        at_least("The same, worst design", min(ratios), 50),
        at_least(
            "Diffusion: the whole command's CPU time against brms's sampling, cells packed",
            baseline / packed.cpu,
            25,
            "1/",
        ),
        at_least("The same, one cell per job", baseline / single.cpu, 15, "1/"),
        under("Diffusion: the largest process", single.megabytes, 500, " MB"),
    ]


def _mixed_table(rows):
    def milliseconds(row, who):
        return figure(row[f"{who}_seconds"] and 1000 * row[f"{who}_seconds"])

    table(
        [
            "Case",
            "valcard, ms",
            "lme4, ms",
            "glmm, ms",
            "mixedlm, ms",
            "Against lme4",
            "Against the faster other",
        ],
        [
            [
                row["case"],
                *(milliseconds(row, who) for who in ("valcard", "lme4", "glmm", "mixedlm")),
                figure(row["times_lme4"]),
                figure(row["times_faster_other"]),
            ]
            for row in rows
        ],
    )


def mixed_models():
    rows = mixed.measure()
    _mixed_table(rows)

    def worst(ratio, family, small=(True, False)):
        chosen = (
            row for row in rows if row["family"] == family and (row["case"] in SMALL) in small
        )
        return min(row[ratio] for row in chosen)

    lmer = 2000 * next(row["lme4_seconds"] for row in rows if row["case"] == "crossed")
    whole, largest = commands.first_run(*commands.snakemake(CROSSED, 8)), mixed.measure_largest()
    return [
        at_least(
            "Gaussian replication against lmerTest, worst case",
            worst("times_lme4", "gaussian"),
            100,
        ),
        at_least(
            "Against the faster of glmm and mixedlm, worst large case",
            worst("times_faster_other", "gaussian", [False]),
            10,
        ),
        at_least("The same, small case", worst("times_faster_other", "gaussian", [True]), 2),
        at_least(
            "Binomial replication against glmer, worst case", worst("times_lme4", "binomial"), 20
        ),
        at_least(
            "Against the faster of glmm and mixedlm, worst case",
            worst("times_faster_other", "binomial"),
            5,
        ),
        at_least(
            "`crossed.yaml`: the whole command's CPU time against lmerTest's 2,000 fits",
            lmer / whole.cpu,
            30,
            "1/",
        ),
        under("One fit of 1,000 subjects × 500 items", largest["seconds"], 10),
        under("Its memory", largest["megabytes"], 1000, " MB"),
    ]


def interface():
    render, rerun = map(max, zip(*map(commands.after_a_run, (STANDARD, CROSSED)), strict=True))
    names = ("ezdm-standard", "crossed", "latin-square", "binomial")
    studies = [STUDIES / f"{name}.yaml" for name in names]
    errors = [commands.estimate_over_actual(study) for study in studies]
    walls = [commands.by_interface(study) for study in studies]
    header = ["Python, s", "`valcard run`, s", "Snakemake, s", "On two cores, s"]
    table(
        ["Study", *header, "`check`'s estimate ÷ actual"],
        [
            [study.stem, *map(figure, [*wall, error])]
            for study, wall, error in zip(studies, walls, errors, strict=True)
        ],
    )
    *_, one_core, two_cores = walls[0]
    return [
        at_least("Two cores against one, 60 diffusion fits", one_core / two_cores, 1.8),
        under("`valcard --help`", commands.median_wall(ROOT, "valcard", "--help"), 0.3),
        under("`valcard render`", render, 5),
        under("A rerun with nothing to do", rerun, 4),
        under(
            "The estimate of `valcard check`, worst factor",
            max(max(errors), 1 / min(errors)),
            2,
            "×",
        ),
    ]


def large():
    first_cell, run, rerun = commands.large_study()
    print(f"100 designs × 1,000 replications took {run.wall:.0f} s on two cores.\n")
    return [
        under("100 designs × 1,000 replications: until the first cell is stored", first_cell, 15),
        under("Its rerun with nothing to do", rerun, 10),
        under("Its largest process", run.megabytes, 2000, " MB"),
        under("Reading and summarising a million-row pilot", commands.large_pilot(), 3),
    ]


def unusual():
    _mixed_table(mixed.measure(UNUSUAL))
    rows = ezdm.measure_unusual()
    table(
        ["Diffusion case", "CPU s per fit", "Lowest bulk ESS", "Converged"],
        [
            [row["case"], figure(row["seconds"]), figure(row["ess"]), row["converged"]]
            for row in rows
        ],
    )
    return []


PARTS = {part.__name__: part for part in (diffusion, mixed_models, interface, large, unusual)}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"{unknown.pop()} is not a part. Choose from: {', '.join(PARTS)}.")
print(f"{processor()}, {os.cpu_count()} cores\n")
commands.warm_up()
targets = [row for name in sys.argv[1:] or PARTS for row in PARTS[name]()]
if targets:
    table(["Measure", "Target", "Measured", "Outcome"], targets)
