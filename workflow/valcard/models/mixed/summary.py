"""A fitted model as text, laid out for readers who know lmer's summary."""

from collections.abc import Sequence
from math import isnan, sqrt

from valcard.models.mixed.datafit import DataFit
from valcard.rows import Label

SINGULAR = (
    "Singular fit: a variance, or a combination of the random terms, is estimated at 0. "
    "The fixed effects can still be read as usual."
)


def summary(result: DataFit) -> str:
    sections = [_heading(result), _random(result), _fixed(result), _joint(result), _notes(result)]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _table(title: str, rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [
            cell.ljust(width) if at < text_columns else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    )
    return [title, *(f"  {'  '.join(row)}".rstrip() for row in aligned)] if len(rows) > 1 else []


def _show(value: float, form: str = ".5g") -> str:
    return "-" if isnan(value) else format(value, form)


def _population(result: DataFit, term: str) -> dict[str, float]:
    rows = result.fit.estimates
    at = rows.labels.index(Label("population", "", term))
    return {name: float(column[at]) for name, column in rows.columns.items()}


def _heading(result: DataFit) -> list[str]:
    title = f"Linear mixed model, fitted by {result.method}, with Satterthwaite's tests"
    if result.family == "binomial":
        title = "Logistic mixed model, fitted by the Laplace approximation, with Wald tests"
    criterion = "REML criterion" if result.method == "REML" else "-2 log-likelihood"
    sizes = [f"{result.rows:,} trials"]
    sizes += [f"{group.units:,} levels of {name}" for name, group in result.groups.items()]
    if result.dropped:
        sizes.append(f"{result.dropped:,} incomplete row(s) left out")
    return [
        title,
        f"Formula: {result.formula}",
        f"Data: {', '.join(sizes)}",
        f"{criterion}: {result.fit.diagnostics['criterion']:.1f}",
    ]


def _random(result: DataFit) -> list[str]:
    estimates = result.fit.estimates
    estimate = dict(zip(estimates.labels, estimates.columns["estimate"], strict=True))
    rows = [["Group", "Term", "Variance", "SD", "Correlations"]]
    correlations = []
    for name, group in result.groups.items():
        for at, term in enumerate(group.terms):
            variance = group.covariance[at, at]
            rows.append([name * (at == 0), term, _show(variance), _show(sqrt(variance))])
            pairs = [Label("correlation", name, f"{other}~{term}") for other in group.terms[:at]]
            shown = (_show(estimate[pair], ".2f") if pair in estimate else "" for pair in pairs)
            correlations.append(" ".join(cell.rjust(5) for cell in shown).rstrip())
    if result.residual_sd is not None:
        rows.append(["Residual", "", _show(result.residual_sd**2), _show(result.residual_sd)])
        correlations.append("")
    last = [rows[0].pop() * any(correlations), *correlations]
    width = max(map(len, last))
    padded = [[*row, cell.ljust(width)] for row, cell in zip(rows, last, strict=True)]
    return _table("Random effects", padded, text_columns=2)


def _fixed(result: DataFit) -> list[str]:
    gaussian = result.family == "gaussian"
    rows = [["Term", "Estimate", "SE", *(["df", "t"] if gaussian else ["z"]), "p"]]
    for term in result.fixed:
        row = _population(result, term)
        df = [_show(row["df"], ".2f")] * gaussian
        test = [_show(row["estimate"] / row["se"], ".3f"), _show(row["p"], ".3g")]
        rows.append([term, _show(row["estimate"]), _show(row["se"]), *df, *test])
    return _table("Fixed effects", rows)


def _joint(result: DataFit) -> list[str]:
    gaussian = result.family == "gaussian"
    rows = [["Effect", *(["F", "df1", "df2"] if gaussian else ["Chi-square", "df"]), "p"]]
    for effect, (f, count) in result.joint.items():
        row = _population(result, effect)
        statistic = _show(f if gaussian else f * count, ".3f")
        df = [str(count), *[_show(row["df"], ".2f")] * gaussian]
        rows.append([effect, statistic, *df, _show(row["p"], ".3g")])
    return _table("Effects with several terms", rows)


def _notes(result: DataFit) -> list[str]:
    notes = [
        f"{name} is coded -0.5 for {levels[0]} and +0.5 for {levels[1]}."
        if len(levels) == 2
        else f"Each term of {name} compares a level with {levels[0]}; its codes sum to 0."
        for name, levels in result.levels.items()
    ]
    if result.fit.diagnostics["singular"]:
        notes.append(SINGULAR)
    return [*notes, result.fit.message] if result.fit.message else notes
