"""Responses, units, filters, trims and summaries."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.pilot.samples import assert_summarises, summarise, trials
from valcard.errors import InputError

FRAME = trials()
REFERENCE = Path(__file__).parents[1] / "reference" / "ezdm"


def answered(one, zero):
    return FRAME.assign(correct=np.where(FRAME["correct"], one, zero))


def changed(column, value, frame=FRAME):
    return frame.assign(**{column: [value, *frame[column][1:]]})


@pytest.mark.parametrize(
    "pair", ["1.0 0.0", "1,00 0,00", "1 -1", "TRUE FALSE", "correct error", "Yes no", "right wrong"]
)
def test_response_codes(pair):
    assert_summarises(answered(*pair.split()), FRAME)


@pytest.mark.parametrize("pair", ["left right", "1 2", "yes correct"])
def test_other_responses_are_asked_about(pair):
    one, zero = pair.split()
    with pytest.raises(InputError, match="--success"):
        summarise(answered(one, zero))
    assert_summarises(answered(one, zero), FRAME, success=one.upper())


@pytest.mark.parametrize("third", [2, -1, "timeout"])
def test_a_third_response_names_its_row_and_a_cure_that_works(third):
    with pytest.raises(InputError, match=f"row 1: column 'correct' holds '{third}'") as caught:
        summarise(changed("correct", third))
    keep = re.search("--keep '(.*)'", str(caught.value))[1]
    assert_summarises(changed("correct", third), FRAME[1:], keep=keep)


def test_a_miss_beside_errors_is_not_an_error():
    with pytest.raises(InputError, match="holds 'miss'"):
        summarise(changed("correct", "miss", answered("correct", "error")))


def test_accuracy_is_preferred_and_a_tie_is_asked_about():
    assert_summarises(FRAME.assign(response="left"), FRAME)
    with pytest.raises(InputError, match=r"several columns .* --response"):
        summarise(FRAME.assign(acc=1))
    named = FRAME.set_axis(["who", "mood", "time", "good"], axis="columns")
    assert_summarises(named, FRAME, subject="WHO", condition="mood", rt="time", response="good")


def test_perfect_accuracy_is_kept_and_ids_stay_text():
    found = summarise(FRAME).groupby("subject")[["n_upper", "n_trials"]].sum()
    assert set(found.index) == {"007", "7", "12"}
    assert list(found.loc["12"]) == [16, 16]


def test_a_rare_spelling_is_mended_and_a_common_one_is_asked_about():
    assert_summarises(changed("condition", "Fröhlich."), FRAME)
    with pytest.raises(InputError, match="'Neutral', and elsewhere 'neutral'"):
        summarise(FRAME.assign(condition=["neutral", "neutral", "Neutral"] * 16))


def test_none_can_be_a_level():
    frame = FRAME.replace("neutral", "none")
    assert_summarises(frame, frame)


def test_seconds_and_named_logarithms_are_settled():
    assert_summarises(FRAME.assign(rt=FRAME["rt"] / 1000), FRAME)
    assert_summarises(FRAME.assign(logRT=np.log(FRAME["rt"])).drop(columns="rt"), FRAME)


@pytest.mark.parametrize(
    ("unit", "convert"),
    [("log-ms", np.log), ("log10-ms", np.log10), ("log-s", lambda rt: np.log(rt / 1000))],
)
def test_logarithms_are_never_taken_for_seconds(unit, convert):
    logged = FRAME.assign(rt=convert(FRAME["rt"]))
    for trim in (None, (-10, 10)):
        with pytest.raises(InputError, match=f"unclear.*--rt-unit {unit} "):
            summarise(logged, trim=trim)
    assert_summarises(logged, FRAME, rt_unit=unit)


def test_a_unit_that_cannot_be_right_is_refused():
    with pytest.raises(InputError, match="Check --rt-unit"):
        summarise(FRAME, rt_unit="s")


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("rt", [1_200_000, 25_000, 20, 0, -1])
def test_an_implausible_rt_stops_until_the_proposed_trim_is_chosen(rt, scale):
    data = changed("rt", rt)
    data["rt"] /= scale
    with pytest.raises(InputError, match=r"row 1: .* drops 1 of 48") as caught:
        summarise(data)
    trim = tuple(map(float, re.search(r"--trim (\S+) (\S+),", str(caught.value)).groups()))
    assert_summarises(data, FRAME[1:], trim=trim)


def test_a_trim_in_the_wrong_unit_does_not_pass():
    with pytest.raises(InputError, match="leaves nothing"):
        summarise(FRAME, trim=(0.2, 3))
    with pytest.raises(InputError, match="1200 s"):
        summarise(changed("rt", 1200, FRAME.assign(rt=FRAME["rt"] / 1000)), trim=(0.2, 3000))


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        ("subject != 7", FRAME["subject"] != "7"),
        ("Subject == 007, 12", FRAME["subject"] != "7"),
        (["rt>=600", "rt < 1200"], FRAME["rt"].between(600, 1200)),
        ("half = 0.5", FRAME.index % 2 == 1),
        ("block != 'Practice'", FRAME.index % 8 > 0),
    ],
)
def test_filters(keep, kept):
    extra = FRAME.assign(half=["1,50", "0,50"] * 24, block=(["practice"] + ["main"] * 7) * 6)
    assert_summarises(extra, FRAME[kept], keep=keep)


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("condition != nuetral", "Did you mean 'neutral'"),
        ("rt", "cannot read the filter"),
        ("rt > 1 & rt < 2", "its own --keep"),
        ("rt > 1e9", "nothing is left"),
        ("rt > open('touched', 'w')", "must end in one number"),
        ("open('touched', 'w') == 1", "there is no column"),
    ],
)
def test_bad_filters(keep, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        summarise(FRAME, keep=keep)
    assert not list(tmp_path.iterdir())


def test_every_dropped_row_is_counted():
    data, notes = FRAME.assign(block=1.0, correct=FRAME["correct"] * 1.0), []
    data.loc[[0, 1], "block"] = 0
    data.loc[8, "subject"] = data.loc[9, "rt"] = data.loc[10, "correct"] = None
    data.loc[[16, 17, 18], "rt"] = [90, 95, 9000]
    data.loc[24:29, "rt"] = None
    found = summarise(data, notes, keep="block > 0", trim=(200, 5000))
    counts = [int(match[1]) for note in notes if (match := re.match(r"Dropped (\d+)", note))]
    assert counts == [2, 1, 7, 2, 1, 1, 2]
    assert found["n_trials"].sum() + sum(counts) == 48


@pytest.mark.parametrize("name", ["standard", "near-zero-drift"])
def test_reference_summaries_are_read_as_they_are(name):
    given = pd.read_csv(REFERENCE / f"{name}.csv").set_index("subject")
    found = summarise(REFERENCE / f"{name}.csv").set_index("subject")
    np.testing.assert_allclose(found[given.columns], given)


SUMMARIES = summarise(FRAME).rename(columns={"condition": "mood"})


def test_summaries_in_other_forms():
    assert_summarises(SUMMARIES, FRAME)
    other = SUMMARIES[["subject", "mood"]].assign(
        N=8,
        accuracy=(SUMMARIES["n_upper"] / 8).round(2),
        MRT=SUMMARIES["mean_rt"] * 1000,
        sd_rt=SUMMARIES["var_rt"] ** 0.5 * 1000,
    )
    assert_summarises(other, FRAME)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (changed("n_upper", 9, SUMMARIES), "row 1: 9 in column 'n_upper' is impossible"),
        (changed("n_trials", 8.5, SUMMARIES), "whole number"),
        (changed("var_rt", -1, SUMMARIES), "0 or more"),
        (changed("mean_rt", 800, SUMMARIES), "row 1: .* one unit"),
        (SUMMARIES.assign(mean_rt=SUMMARIES["mean_rt"] * 1000), "one unit"),
        (SUMMARIES.assign(var_rt=SUMMARIES["var_rt"] * 1e6), "one unit"),
        (SUMMARIES.assign(mean_rt=SUMMARIES["mean_rt"] + 6), "unclear"),
        (SUMMARIES.drop(columns="mood"), "row 2 is a second summary"),
        (SUMMARIES.drop(columns="var_rt"), "no var_rt column"),
    ],
)
def test_bad_summaries(data, message):
    with pytest.raises(InputError, match=message):
        summarise(data)
