"""What was simulated, a methods paragraph, and how to run it again."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from valcard.card.answer import answer, remark
from valcard.card.blocks import Block, Facts, Passage, Section
from valcard.card.checks import named_checks
from valcard.card.stored import Stored
from valcard.card.words import capital, counted, given, listed, number, paragraph, percent
from valcard.scoring.grid import flatten

_LIMITS = (
    "Every number holds for the true values above; with other effects, SDs or noise the same "
    "design "
    "gives other answers. The data were simulated from a model, so the card cannot show whether "
    "that "
    "model describes real participants, with their lapses, outliers and practice effects. A passed "
    "check rules out a gross fault, not a small one."
)


def extent(stored: Stored) -> str:
    """The line under the title."""
    designs, replications = len(stored.run["designs"]), stored.study["replications"]
    size = f"{counted(designs, 'design')} × {counted(replications, 'replication')}"
    return f"{capital(stored.run['model']['name'])} · {size}"


def _alternatives(values: list[float]) -> str:
    distinct = sorted(set(values))
    if len(distinct) > 8:
        return f"{len(distinct)} values from {given(distinct[0])} to {given(distinct[-1])}"
    return listed(map(given, distinct), 8).replace(" and ", " or ")


def _true_values(stored: Stored) -> list[tuple[str, str]]:
    """The values of the whole grid, by kind. A design that leaves one out has it at 0."""
    truths = [flatten(design["truth"]) for design in stored.run["designs"]]
    model, kinds = stored.run["model"], defaultdict(list)
    swept = stored.swept_effects.values()
    for path in dict.fromkeys(path for truth in truths for path in truth):
        values = [truth.get(path) or 0 for truth in truths]
        group, _, rest = path.partition(".")
        part, _, term = rest.partition(".")
        if not any(values) and path not in swept:
            continue
        if group == "population":
            unit = model["units"].get(rest, "")
            kinds["population values"].append(f"{rest} {_alternatives(values)} {unit}".rstrip())
        elif group == "residual":
            kinds["residual SD"].append(_alternatives(values))
        else:
            kind = f"{group} {'SDs' if part == 'sd' else 'correlations'}"
            kinds[kind].append(f"{term} {_alternatives(values)}")
    return [(kind, ", ".join(values)) for kind, values in kinds.items()]


def _factor(name: str, factor: Mapping[str, Any]) -> str:
    kind = f"between {factor['between']}s" if factor.get("between") else "within subjects"
    kind = "counterbalanced" if factor.get("counterbalanced") else kind
    return f"{name} ({', '.join(factor['levels'])}; {kind})"


def _design(stored: Stored) -> list[tuple[str, str]]:
    designs = [point["design"] for point in stored.run["designs"]]
    sizes = []
    for size, noun in (
        ("subjects", "subjects"),
        ("items", "items"),
        ("trials", "trials per subject"),
    ):
        values = [design.get(size) or 1 for design in designs]
        if set(values) != {1}:
            per = " and condition" * bool(size == "trials" and designs[0].get("factors"))
            sizes.append(f"{_alternatives(values)} {noun}{per}")
    if any(lost := [100 * design.get("missing", 0) for design in designs]):
        sizes.append(f"{_alternatives(lost)}% of trials lost at random")
    factors = [_factor(*named) for named in designs[0].get("factors", {}).items()]
    covariates = list(designs[0].get("covariates", {}))
    pairs = {"sizes": sizes, "factors": factors, "covariates": covariates}
    return [(name, listed(values, 20)) for name, values in pairs.items() if values]


def _methods(stored: Stored) -> str:
    run, facts = stored.run, dict(_design(stored))
    truth = "; ".join(f"{kind} {values}" for kind, values in _true_values(stored))
    outcomes = [
        f"{named_checks(list(own['check']))} {'stayed ' * (outcome == 'undecided')}{outcome}"
        for outcome, own in stored["verdicts"].groupby("outcome")
    ]
    designs = len(run["designs"])
    where = f"each of {designs} designs" if designs > 1 else "one design"
    return paragraph(
        f"We simulated {counted(stored.study['replications'], 'data set')} for {where} "
        f"({facts['sizes']}) from the {run['model']['name']}, using valcard "
        f"{run['versions'].get('valcard', '')} with seed {stored.study['seed']}.",
        f"The design varied {facts['factors']}." if "factors" in facts else "",
        run["model"]["simulation"],
        f"The true values were: {truth}." * bool(truth),
        run["analyses"][0]["method"],
        f"Effects were tested two-sided at the {percent(stored.targets['alpha'])} level."
        * bool(run["effects"]),
        answer(stored),
        remark(stored),
        "Ranges in brackets are 95% Monte Carlo intervals.",
        f"{capital('; '.join(outcomes))}." * bool(outcomes),
    )


def _run(stored: Stored) -> list[tuple[str, str]]:
    run, stages = stored.run, stored["stages"]
    pairs = [
        ("study", run["name"]),
        ("date", run["date"]),
        ("seed", str(stored.study["seed"])),
        ("stages", listed(run["stages"]["run"])),
    ]
    if len(stages):
        fits, seconds = stages["fits"].sum(), stages["cpu_seconds"].sum()
        pairs.append(("fitting", f"{counted(fits, 'fit')} in {number(seconds)} CPU seconds"))
    for name in ("versions", "hardware"):
        pairs.append(
            (name, ", ".join(f"{key} {value}" for key, value in flatten(run[name]).items()))
        )
    return pairs


def record(stored: Stored) -> Section:
    links = [f"{name} {link}" for name, link in stored.run["model"]["scales"].items()]
    scales = f"{', '.join(links)}; effects, SDs and correlations are on the link scale"
    simulated = [*_design(stored), *_true_values(stored), *[("links", scales)] * bool(links)]
    blocks: list[Block] = [
        Facts("What was simulated", simulated),
        Facts(
            "How it was fitted", [(each["name"], each["method"]) for each in stored.run["analyses"]]
        ),
        Passage("What this card cannot show", _LIMITS),
        Passage("A methods paragraph to copy", _methods(stored), "quote"),
        Facts("The run", _run(stored)),
        Passage("To reproduce it", stored.run["command"], "command"),
    ]
    return Section("Methods", "How was this card made?", blocks)
