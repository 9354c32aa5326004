import csv
import io
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest

from tests.card.reading import Card
from tests.scoring.synthetic import write_study
from valcard.card.brief import brief
from valcard.card.page import TABLES
from valcard.errors import InputError
from valcard.results import Results
from valcard.scoring.score import score

pytestmark = pytest.mark.filterwarnings("error")

TWO = {"main": 1, "other": 0.5}
ONE_DESIGN = {"subjects": (20,), "effects": (0.5,)}
AWKWARD = {
    "one design": ONE_DESIGN,
    "one replication": {"replications": 1, "analyses": TWO},
    "one fit": ONE_DESIGN | {"replications": 1},
    "all fits failed": {"failed": 1, "analyses": TWO},
    "one fit left": {"failed": 0.9, "replications": 10},
    "none converged": {"unconverged": 1},
    "no real effect": {"effects": (0,)},
    "two subjects": {"subjects": (2,)},
    "no subject rows": {"subject_rows": False, "effects": (0,)},
    "effects of both signs": {"effects": (-0.4, -0.2, 0, 0.2), "subjects": (20,)},
}


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_studies_give_whole_sentences(tmp_path, case, bayesian):
    results = write_study(tmp_path, **{"replications": 20, "bayesian": bayesian} | AWKWARD[case])
    card = Card(results)
    assert card.blemishes() == []
    assert brief(results).splitlines()[1] in card.text


@pytest.mark.parametrize("column", ["lower", "p", "estimate", "truth", "link_sd"])
def test_a_column_may_be_missing_throughout(tmp_path, column):
    results = write_study(tmp_path, replications=20, bayesian=True, analyses=TWO)
    results.write("estimates", results.read("estimates").assign(**{column: float("nan")}))
    score(results)
    assert Card(results).blemishes() == []


def test_the_page_needs_only_the_published_tables_and_never_varies(tmp_path):
    results = write_study(tmp_path, replications=20, bayesian=True, analyses=TWO)
    whole = Card(results).html
    for path in results.tables.iterdir():
        if path.name not in {"run.json", *(f"{name}.parquet" for name in TABLES)}:
            path.unlink()
    with mpl.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        assert Card(Results(tmp_path)).html == whole


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"run\.json: missing"):
        Card(Results(tmp_path))


def test_the_card_imports_nothing_that_fits_and_nothing_slow():
    code = "import sys, valcard.card.page, valcard.card.brief; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    banned = ("valcard.models", "valcard.engines", "cmdstanpy", "scipy", "matplotlib.pyplot")
    assert [name for name in modules if name.startswith(banned)] == []


def test_sentences_and_downloads_hold_the_stored_numbers(tmp_path):
    results = write_study(tmp_path, subjects=(20,), failed=0.1)
    card, tests = Card(results), results.read("estimates").query("term == 'load' and truth > 0")
    power = (tests["p"] < 0.05).mean()
    assert f"power for load is {100 * power:.3g}%" in card.text
    assert "over 180 fits" in card.text
    assert "40 fits ended in an error" in card.text
    tables = pd.concat(pd.read_csv(io.StringIO(text)) for text in card.downloads)
    rows = tables.query("metric == 'detection' and term == 'load' and truth > 0")
    assert list(rows["value"].unique()) == pytest.approx([power])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, r"validated\. All 3 checks passed.*\n.*it takes about 3\d subjects \(\d+ to \d+\)"),
        (
            {"replications": 2},
            r"undecided\. .* takes about \d+ replications\.\n.*too close to call",
        ),
        (
            {"analyses": {"a": 0.5}},
            r"not validated\. The coverage and false positives checks failed",
        ),
        ({"effects": (0.1,)}, r"incomplete\. The null_effects stage .*\n.*even 80 subjects do not"),
        (
            {"effects": (0, 2)},
            r"the fewest subjects simulated \(20\) already give 80% power",
        ),
        ({"effects": (0.2, 0.5, 1), "subjects": (20,)}, r"smallest effect of load .* about 0\.6"),
        ({"effects": (0,), "trials": (5, 50)}, r"With 20 subjects.* about 1\d trials .* r ≥ 0\.80"),
    ],
)
def test_the_brief_gives_headline_and_answer(tmp_path, settings, expected):
    assert re.search(expected, brief(write_study(tmp_path, **settings)))


def test_what_moved_is_on_the_card(tmp_path):
    earlier = write_study(tmp_path / "earlier")
    card = Card(write_study(tmp_path / "later", analyses={"main": 0.5}, earlier=earlier))
    assert "the headline was “validated”, and is now “not validated”" in card.text
    assert Card(write_study(tmp_path / "same", earlier=earlier)).blemishes() == []


@pytest.mark.parametrize(
    "text", ["=1+1<script>alert(1)</script>", r"$\frac{$ {{7*7}} {0} %s $(x)", "нагрузка 負荷 \"'&"]
)
def test_users_text_stays_text(tmp_path, text):
    analyses = {text: 1, f"{text}\x07": 2}
    results = write_study(
        tmp_path,
        title=text,
        term=text,
        analyses=analyses,
        bayesian=True,
        failed=0.1,
        replications=20,
        effects=(0, 0.2, 0.5),
    )
    card = Card(results)
    assert "script" not in card.tags
    assert card.text.count(text) > 10
    drawn = [node.text for _, svg in card.images for node in ElementTree.fromstring(svg).iter()]
    assert text in drawn
    files = [*card.downloads, *(path.read_text() for path in results.tables.glob("*.csv"))]
    cells = {cell for content in files for row in csv.reader(io.StringIO(content)) for cell in row}
    assert cells & {text, f"'{text}"}
    assert not any(cell.startswith("=") for cell in cells)


def test_a_hundred_designs_stay_legible(tmp_path):
    sizes = tuple(range(10, 110, 10))
    results = write_study(tmp_path, subjects=sizes, trials=sizes, effects=(0.3,), replications=5)
    card = Card(results)
    assert "6 of the 10 lines are drawn" in card.text
    assert "The first 120 rows are shown" in card.text
    assert max(text.count("\n") for text in card.downloads) > 1000
    assert len(card.images) < 40
