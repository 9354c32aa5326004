"""The names that labs give their columns."""

import re
from collections.abc import Iterable

from valcard.errors import InputError
from valcard.pilot.table import Table, name_key, some

# Earlier groups win: a file with both `correct` and `response` is modelled by its accuracy.
USUAL_NAMES = {
    "subject": (
        "subject subjects subj subj_idx subj_id subject_id subject_nr subject_number sub sub_id "
        "participant participant_id participant_nr participant_number",
        "id pid sid ppt pp vp",
    ),
    "item": ("item items item_id item_nr", "stimulus stim stim_id stimulus_id word sentence"),
    "rt": (
        "rt rt_ms rt_s rt_sec response_time reaction_time latency",
        "log_rt ln_rt rt_log log_rt_ms",
    ),
    "response": ("correct acc accuracy corr is_correct", "response resp choice upper"),
    "condition": ("condition cond",),
    "mean_rt": ("mean_rt rt_mean mrt",),
    "var_rt": ("var_rt rt_var vrt",),
    "sd_rt": ("sd_rt rt_sd",),
    "n_trials": ("n_trials", "trials n"),
    "n_upper": ("n_upper n_correct",),
    "accuracy": ("accuracy acc pc prop_correct",),
}
_OPTIONS = ("subject", "item", "rt", "response", "condition")


def usual_columns(role: str, columns: Iterable[str]) -> list[str]:
    """The columns whose names suit the role best. PsychoPy's `key_resp.rt` counts as `rt`."""
    columns = list(columns)
    for group in USUAL_NAMES[role]:
        keys = {name_key(name) for name in group.split()}
        for prefix in ("^", r"^.*\.") if role in ("rt", "response") else ("^",):
            if found := [name for name in columns if name_key(re.sub(prefix, "", name)) in keys]:
                return found
    return []


def _cure(role: str) -> str:
    return f"--{role} COLUMN" if role in _OPTIONS else f"--rename COLUMN={role}"


def find_column(table: Table, role: str, given: str | None = None) -> str | None:
    if given is not None:
        return table.column(given)
    found = usual_columns(role, table.cells)
    if role in found:
        return table.column(role)
    if len(found) > 1:
        raise InputError(
            f"several columns could be the {role}: {some(found)}. Choose with {_cure(role)}."
        )
    return found[0] if found else None


def need_column(table: Table, role: str, given: str | None = None) -> str:
    if column := find_column(table, role, given):
        return column
    raise InputError(f"found no {role} column. Name it with {_cure(role)}. {table.listing()}")
