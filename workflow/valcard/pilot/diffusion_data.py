"""A file of trials or summaries, as the diffusion model's summaries in seconds."""

from math import inf

import pandas as pd

from valcard.errors import InputError
from valcard.models.ezdm.summaries import COLUMNS, summarise_trials
from valcard.pilot.columns import find_column, need_column
from valcard.pilot.options import Options, listed
from valcard.pilot.responses import binary
from valcard.pilot.selection import check_subjects, check_varies, complete_rows, trimmed
from valcard.pilot.table import Table, rows, some
from valcard.pilot.times import UNITS, check_plausible, middle_half, settle_unit

SUMMARIES = list(COLUMNS)
FEWEST_TRIALS = 3


def read_summaries(table: Table, options: Options) -> tuple[pd.DataFrame, float]:
    """The columns `subject`, the conditions and SUMMARIES, and the share of trials lost."""
    subject = need_column(table, "subject", options.subject)
    summarised = options.rt is None and find_column(table, "mean_rt") is not None
    if summarised and find_column(table, "rt") and not find_column(table, "n_trials"):
        summarised = False  # trials, with each subject's mean beside them
    conditions = _conditions(table, options, subject, summarised)
    complete_rows(table, [subject, *conditions])
    keys = pd.DataFrame({"subject": table.labels(subject)})
    for column in conditions:
        keys[column] = table.labels(column)
    frame, lost = (_given if summarised else _from_trials)(table, options, keys)
    for column in keys:
        frame[column] = frame[column].cat.remove_unused_categories()
    check_subjects(frame["subject"].rename(subject))
    for column in conditions:
        check_varies(frame[column], "a condition needs two levels", "Leave it out.")
    return frame.reset_index(drop=True), lost


def _conditions(table: Table, options: Options, subject: str, summarised: bool) -> list[str]:
    named = list(dict.fromkeys(table.column(name) for name in listed(options.condition)))
    if taken := [name for name in named if name in (subject, "subject", *SUMMARIES)]:
        raise InputError(f"column '{taken[0]}' cannot be a condition. Choose another.")
    if named:
        return named
    if summarised and _counts(table, subject).max() > 1:
        # Several summaries of one subject can only be conditions, which the words tell apart.
        words = [name for name in table.cells if name != subject and _is_wording(table, name)]
        named = [name for name in words if len(_counts(table, name)) > 1]
    usual = find_column(table, "condition")
    if usual and usual not in named and len(_counts(table, usual)) > 1:
        named.append(usual)
    if named:
        table.notes.append(f"Conditions are taken from: {some(named)}. --condition names others.")
    return named


def _counts(table: Table, column: str) -> pd.Series:
    return table.texts(column).value_counts().drop("", errors="ignore")


def _is_wording(table: Table, name: str) -> bool:
    return len(table.matching(name)) == 1 and not table.is_numeric(name)


def _from_trials(table: Table, options: Options, keys: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    column = need_column(table, "rt", options.rt)
    response = need_column(table, "response", options.response)
    written = table.numbers(column)
    check_varies(written, "the RT is constant", "Name the right column with --rt.")
    rt = trimmed(table, written, options.trim).dropna()
    table.cells = table.cells.loc[rt.index]
    # A trim in the wrong unit must not choose the unit, so untrimmed RTs decide it.
    positive = (
        written if options.trim is None or (written > 0).mean() < 0.5 else written[written > 0]
    )
    unit = settle_unit(positive, middle_half(positive), options.rt_unit)
    upper = binary(table, response, options.success)
    table.count_lost(upper.isna(), f"with no value in '{response}'")
    trials = keys.assign(_rt=rt, _upper=upper).dropna()
    rt = trials["_rt"].rename(column)
    check_plausible(rt, unit, trials["subject"], is_trimmed=options.trim is not None)
    cells = trials.groupby(list(keys), observed=True)
    summaries = summarise_trials(
        cells.ngroup().to_numpy(),
        unit.to_seconds(rt.to_numpy()),
        trials["_upper"].to_numpy(),
        cells.ngroups,
    )
    frame = cells.size().index.to_frame(index=False).assign(**summaries)
    table.notes.append(
        f"Summarised {len(trials):,} trials: RTs from '{column}' in {unit.name}, responses from "
        f"'{response}'{'' if keys.shape[1] > 1 else ', with no --condition'}."
    )
    return _usable(table, frame), 1 - len(trials) / len(keys)


def _given(table: Table, options: Options, keys: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    if options.trim is not None:
        raise InputError("--trim needs single trials, and these are summaries. Use --keep.")
    if (repeated := keys.duplicated()).any():
        raise InputError(
            f"row {repeated.idxmax()} is a second summary of subject "
            f"'{keys['subject'][repeated.idxmax()]}'. Name what tells them apart with --condition."
        )

    def numbers(role: str, low: float, high: float | pd.Series = inf) -> pd.Series:
        values = table.numbers(need_column(table, role))
        wrong = (values < low) | (values > high) | (role.startswith("n_") & (values % 1 > 0))
        if wrong.any():
            raise InputError(
                f"row {wrong.idxmax()}: {values[wrong.idxmax()]:g} in column '{values.name}' is "
                f"impossible. It must be {_RANGES[role]}."
            )
        return values

    def instead(role: str, other: str) -> bool:
        return not find_column(table, role) and bool(find_column(table, other))

    count, mean = numbers("n_trials", 0), numbers("mean_rt", 1e-9)
    variance = numbers("sd_rt", 0) ** 2 if instead("var_rt", "sd_rt") else numbers("var_rt", 0)
    if instead("n_upper", "accuracy"):
        upper = (numbers("accuracy", 0, 1) * count).round()
    else:
        upper = numbers("n_upper", 0, count)
    frame = keys.assign(n_trials=count, n_upper=upper, mean_rt=mean, var_rt=variance)
    table.drop(frame.isna().any(axis="columns"), "with a summary missing")
    frame = frame.dropna()
    scale = _summary_scale(table, options, mean[frame.index], variance[frame.index])
    frame = frame.assign(mean_rt=frame["mean_rt"] * scale, var_rt=frame["var_rt"] * scale**2)
    return _usable(table, frame), 0.0


_RANGES = {
    "n_trials": "a whole number of trials",
    "n_upper": "a whole number from 0 to the number of trials",
    "accuracy": "a proportion from 0 to 1",
    "mean_rt": "above 0",
    "var_rt": "0 or more",
    "sd_rt": "0 or more",
}


def _summary_scale(table: Table, options: Options, mean: pd.Series, variance: pd.Series) -> float:
    """Seconds per unit of the file, once the means and variances are seen to belong together."""
    sd = variance**0.5
    unit = settle_unit(mean, sd.median(), options.rt_unit)
    if unit not in (UNITS["s"], UNITS["ms"]):
        raise InputError(
            "summaries of log RTs cannot be turned into those of RTs. Give the single trials."
        )
    odd = (
        (sd > 3 * mean) | ((sd > 0) & (sd < mean / 500)) | ~(mean / mean.median()).between(0.05, 20)
    )
    if odd.any():
        row = odd.idxmax()
        raise InputError(
            f"row {row}: a mean RT of {mean[row]:g} with an SD of {sd[row]:.4g} is implausible in "
            f"{unit.name}. Give all means and variances in one unit, and trim extreme RTs before "
            "summarising them."
        )
    table.notes.append(f"Read {rows(len(mean))} of summaries, with RTs in {unit.name}.")
    return float(unit.to_seconds(1.0))


def _usable(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    thin = (frame["n_trials"] < FEWEST_TRIALS) | ~(frame["var_rt"] > 1e-12)
    reason = f"fewer than {FEWEST_TRIALS} trials or no variance in RT"
    if thin.all():
        raise InputError(f"every subject and condition has {reason}. Check the columns' roles.")
    if thin.any():
        table.notes.append(
            f"Dropped {frame['n_trials'][thin].sum():,.0f} trials in summaries with {reason} "
            f"(subjects: {some(frame['subject'][thin].unique(), 10)})."
        )
    return frame[~thin].astype({"n_trials": int, "n_upper": int})
