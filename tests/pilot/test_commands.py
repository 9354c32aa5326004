"""`valcard fit` and `valcard new`, as typed."""

import json

import pytest
from click.testing import CliRunner

from tests.manual import run_page
from tests.support import ROOT, command, write_study
from valcard.cli import main
from valcard.pilot.destination import examples
from valcard.study.load import load_study

REFERENCE = ROOT / "tests" / "reference"
SINGULAR = [REFERENCE / "mixed" / "singular.csv", "--formula", "RT ~ X_i + (1 | subj_id)"]


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def valcard(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments):
    return json.loads(valcard("fit", *arguments, "--json").stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize("name", ["crossed", "crossed-ml", "binomial"])
def test_fit_reaches_the_reference_criterion(name):
    expected = json.loads((REFERENCE / "mixed" / f"{name}.json").read_text())
    options = {"crossed-ml": ["--method", "ml"], "binomial": ["--family", "binomial"]}
    data = REFERENCE / "mixed" / f"{name.removesuffix('-ml')}.csv"
    found = as_json(data, "--formula", expected["formula"], *options.get(name, []))
    assert found["fit"]["criterion"] == pytest.approx(expected["criterion"], abs=0.01)
    assert found["fit"]["status"] == "ok"
    assert [row["term"] for row in found["estimates"][:2]] == ["Intercept", "X_i"]


def test_diffusion_json_has_the_tables_columns_and_no_notes():
    found = as_json(REFERENCE / "ezdm" / "standard.csv", "--model", "ezdm")
    assert {"status", "message", "cpu_seconds", "rhat", "divergences"} <= found["fit"].keys()
    columns = "replication analysis level group term unit truth estimate se lower upper df p"
    assert list(found["estimates"][0])[:13] == columns.split()
    assert sum(row["level"] == "subject" for row in found["estimates"]) == 60


def test_fit_prints_a_summary_and_sends_notes_to_standard_error():
    result = valcard("fit", *SINGULAR, "--keep", "subj_id != 1")
    assert "Fixed effects" in result.stdout and "population" in result.stdout
    assert "Dropped" in result.stderr and "Dropped" not in result.stdout


def test_fit_reads_what_simulate_prints(tmp_path):
    write_study(tmp_path / "s.yaml", design__factors__load__levels=["-1", "1"])
    pipe = "valcard simulate s.yaml | valcard fit - --formula 'y ~ load + (1 | subject)'"
    assert "coded -0.5 for -1 and +0.5 for 1" in command("sh", "-c", pipe, cwd=tmp_path)


def test_rename_gives_a_column_a_name_for_the_formula():
    renamed = as_json(SINGULAR[0], "--rename", "x_I=kind", "--formula", "RT ~ kind + (1 | subj_id)")
    assert renamed["estimates"][1]["estimate"] == as_json(*SINGULAR)["estimates"][1]["estimate"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", SINGULAR[0]], "choose one model"),
        (["fit", *SINGULAR, "--model", "ezdm"], "choose one model"),
        (["fit", *SINGULAR, "--rt-unit", "ms"], "--rt-unit does not go with a formula"),
        (["new", "--model", "ezdm"], "--pilot"),
        (["new", "data.csv"], "ends in .yaml"),
        (["new", "--example", "crosed"], "Did you mean 'crossed'"),
        (["new", "--example", "crossed", "--pilot", *SINGULAR], "Remove one"),
        (["new", "--pilot", *SINGULAR, "--effect", "X_j"], "Did you mean 'X_i'"),
    ],
)
def test_wrong_options(arguments, message, tmp_path):
    assert message in valcard(*arguments, status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", examples())
def test_every_example_is_listed_and_gives_a_study(name):
    assert name in valcard("new", "--list").stdout
    valcard("new", "--example", name)
    assert load_study(f"{name}.yaml").settings.title == examples()[name]


@pytest.mark.parametrize("source", [[], ["--pilot", *SINGULAR]])
def test_a_study_is_replaced_only_on_request(tmp_path, source):
    (tmp_path / "mine.yaml").write_text("my work")
    assert "--force" in valcard("new", "mine", *source, status=1).stderr
    assert (tmp_path / "mine.yaml").read_text() == "my work"
    valcard("new", "mine.yaml", *source, "--force")
    assert load_study("mine.yaml").settings.model == "mixed"


def test_the_tutorial(tmp_path):
    printed = run_page("pilot.md", tmp_path)
    assert "Fixed effects" in printed
    assert "averaged over" in (tmp_path / "results" / "next" / "card.html").read_text()
