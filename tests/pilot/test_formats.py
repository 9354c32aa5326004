"""A file as people really save it gives the clean file's result, or a message with the cause."""

import csv
import gzip
import unicodedata

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pilot.samples import assert_summarises, summarise, trials
from valcard import limits
from valcard.errors import InputError
from valcard.pilot.numerals import parse_numbers

FRAME = trials()


def text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def with_rt(form):
    return FRAME.assign(rt=FRAME["rt"].map(form))


def swapped(rt):
    return f"{rt:,.2f}".translate(str.maketrans(",.", ".,"))


CLEAN = text()
HEADER, BODY = CLEAN.split("\n", 1)
NUMBERED = FRAME.set_axis(range(1, 49))
FORMS = {
    "clean": CLEAN,
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "semicolons": text(sep=";"),
    "semicolons and decimal commas": text(sep=";", decimal=","),
    "tabs and decimal commas": text(sep="\t", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "thousands commas": text(with_rt("{:,.2f}".format)),
    "thousands points": text(with_rt(swapped), sep=";"),
    "thousands spaces": text(with_rt(lambda rt: swapped(rt).replace(".", "\u202f")), sep=";"),
    "exponents": text(with_rt("{:.8E}".format)),
    "psychopy lists": text(with_rt("[{}]".format)),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": text(sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
    "excel unicode text": text(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decomposed accent": CLEAN.replace("ö", unicodedata.normalize("NFD", "ö"), 1),
    "r write.csv": text(NUMBERED, index=True, quoting=csv.QUOTE_NONNUMERIC),
    "r write.table": text(NUMBERED, index=True, index_label=False, sep=" ", quoting=2),
    "r write.table with commas": text(NUMBERED, index=True, index_label=False),
    "title": "Pilot 2, all subjects\n\n" + CLEAN,
    "padded title": "Pilot 2,,,\nExported,2026-01-02,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + text(sep=";"),
    "empty rows": f"\n{HEADER}\n\n,,,\n  \n{BODY},,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "stray spaces": CLEAN.replace(",", " , "),
    "capital header": f"{HEADER.upper()}\n{BODY}",
    "other usual names": f"Participant ID,cond,Reaction Time,ACC\n{BODY}",
    "psychopy names": f"participant,condition,key_resp.rt,key_resp.corr\n{BODY}",
    "instruction rows": f"{HEADER}\n7,,,\n7,neutral,NA,0\n7,neutral,None,0\n{BODY}",
    "quoted line break": text(FRAME.assign(remark="one,\ntwo")),
    "reversed rows and columns": text(FRAME.iloc[::-1, ::-1]),
}


def saved(tmp_path, content):
    path = tmp_path / "pilot.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, form):
    assert_summarises(saved(tmp_path, FORMS[form]), FRAME)


@pytest.mark.parametrize(("word", "encoding"), [("знакомый", "cp1251"), ("一致条件", "cp932")])
def test_other_windows_encodings(tmp_path, word, encoding):
    frame = FRAME.replace("fröhlich", word)
    assert_summarises(saved(tmp_path, text(frame).encode(encoding)), frame)


def test_a_named_encoding_wins(tmp_path):
    assert_summarises(saved(tmp_path, CLEAN.encode("mac_roman")), FRAME, encoding="mac_roman")


def test_parquet_and_dataframe(tmp_path):
    typed = FRAME.astype({"correct": bool, "condition": "category"})
    typed.to_parquet(tmp_path / "pilot.parquet")
    assert_summarises(tmp_path / "pilot.parquet", FRAME)
    assert_summarises(typed.set_index("subject"), FRAME)


def test_workbook_with_a_title_and_a_second_sheet(tmp_path):
    path = tmp_path / "pilot.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME.astype({"correct": bool}).to_excel(book, sheet_name="data", startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "Pilot 2"
        book.book.create_sheet("blank")
        book.book.create_sheet("Read me", 0).append(["Collected in", 2026])
    assert_summarises(path, FRAME)
    with pd.ExcelWriter(path, mode="a") as book:
        FRAME.assign(rt="slow").to_excel(book, sheet_name="old", startrow=2)
    assert_summarises(path, FRAME, sheet="data")
    with pytest.raises(InputError, match=r"data, old\. Choose one with --sheet"):
        summarise(path)
    with pytest.raises(InputError, match="row 4: column 'rt' holds 'slow'"):
        summarise(path, sheet="old")


def test_merged_cells(tmp_path):
    FRAME.set_index(["subject", "condition", FRAME.index]).to_excel(tmp_path / "pilot.xlsx")
    assert_summarises(tmp_path / "pilot.xlsx", FRAME)


FAULTS = {
    "the file is empty": "",
    "the file is empty. Export": "\n \n,,\n",
    "no rows of data": HEADER + "\n",
    "no header": "1,2\n3,4\n",
    "no rt column.*The columns are: subject, condition, time, correct": CLEAN.replace("rt", "time"),
    "several columns are named 'rt'": text(FRAME.assign(x=1)).replace(",x", ",rt"),
    "row 5: column 'rt' holds 'ca. 500'": f"Title\n\n{HEADER}\n\n7,neutral,ca. 500,1\n{BODY}",
    "row 2: column 'rt' holds 'Inf'": f"{HEADER}\n7,neutral,Inf,1\n{BODY}",
    "row 2: column 'rt' holds '500,5'": f'{HEADER}\n7,neutral,"500,5",1\n{BODY}',
    "row 50 has 2 fields where the table has 4": CLEAN + "7,neu",
    "row 2 has 5 fields where the table has 4": text(with_rt(lambda rt: f"{rt:.0f}_5")).replace(
        "_", ","
    ),
    "row 50 looks like a row of totals": CLEAN + "Total,neutral,900,1\n",
    "row 31 opens a quote": text(FRAME.assign(note=["a"] * 29 + ["_b"] * 19)).replace("_", '"', 1),
    "only one subject": text(FRAME.assign(subject="a")),
    "the response is constant": text(FRAME.assign(correct=1)),
    "not plain text": gzip.compress(CLEAN.encode()),
    "not a readable workbook": b"PK\x03\x04 and no more",
    "Parquet file is damaged": b"PAR1 and no more",
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_name_the_file_and_the_cause(tmp_path, message):
    with pytest.raises(InputError, match=rf"pilot\.csv: .*{message}"):
        summarise(saved(tmp_path, FAULTS[message]))


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(InputError, match="cannot be read"):
        summarise(tmp_path / name)


@pytest.mark.parametrize(("grouping", "decimal"), [(",", "."), (".", ",")])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_mark_that_may_group_thousands_is_asked_about(tmp_path, separator, grouping, decimal):
    whole = FRAME.assign(rt=FRAME["rt"].round())
    written = with_rt(lambda rt: f"{rt:,.0f}".replace(",", grouping))
    path = saved(tmp_path, text(written, sep=separator))
    with pytest.raises(InputError, match=r"row \d+: .* --decimal"):
        summarise(path)
    assert_summarises(path, whole, decimal=decimal)


@pytest.mark.parametrize("limit", ["ROWS", "DATA_BYTES"])
@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
def test_limits(tmp_path, monkeypatch, limit, writer):
    getattr(FRAME, writer)(path := tmp_path / "pilot.xlsx")
    monkeypatch.setattr(limits, limit, 47)
    with pytest.raises(InputError, match="limit"):
        summarise(path)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=6),
    st.sampled_from([".", ".,", ". ", ".'", ",", ",.", ", "]),
    st.integers(0, 4),
    st.sampled_from(".,"),
)
def test_numbers_in_any_locale_are_read_rightly_or_asked_about(integers, marks, places, usual):
    values = [integer / 10**places for integer in integers]
    locale = str.maketrans({".": marks[0], ",": marks[1:]})
    texts = pd.Series([f"{value:,.{places}f}".translate(locale) for value in values])
    assert list(parse_numbers(texts, marks[0], usual)) == pytest.approx(values)
    try:
        found = parse_numbers(texts, None, marks[0])
    except InputError as error:
        assert "--decimal" in str(error)
    else:
        assert list(found) == pytest.approx(values)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.integers(0, 200), st.integers(0, 30), st.text('ab1.,;\t"\n\r \0é', max_size=8))
def test_a_damaged_file_gives_a_result_or_a_message(tmp_path_factory, at, cut, inserted):
    path = saved(tmp_path_factory.getbasetemp(), CLEAN[:at] + inserted + CLEAN[at + cut :])
    try:
        assert summarise(path)["n_trials"].sum() <= 48
    except InputError as error:
        assert str(error).startswith(str(path))
