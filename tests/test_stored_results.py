"""Results that a release stored must open, whole, in every later one."""

import json
import shutil

import pytest

import valcard
from tests.support import ROOT, command, write_study
from valcard.layout import FORMAT
from valcard.publishing import require_match

STORED = sorted(ROOT.glob("tests/stored/format-*/*/"))


def test_every_format_has_stored_results():
    assert {folder.parent.name for folder in STORED} == {f"format-{n + 1}" for n in range(FORMAT)}


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_stored_results_open_and_render(folder, tmp_path):
    results = valcard.Results(shutil.copytree(folder, tmp_path / "copy"))
    expected = json.loads((folder / "expected.json").read_text())
    assert {name: len(results.read(name)) for name in expected["rows"]} == expected["rows"]
    page = valcard.render(results).read_text()
    for shown in expected["shown"]:
        assert shown in page


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    study = write_study(tmp_path / "a.yaml")
    record = valcard.run_here(study, tmp_path / "results/a").tables / "run.json"
    newer = json.dumps(json.loads(record.read_text()) | {"format": FORMAT + 1})
    record.write_text(newer)
    for arguments in (["render", "results/a"], ["run", "a.yaml"], ["publish", "results/a"]):
        assert "Upgrade valcard" in command("valcard", *arguments, cwd=tmp_path, status=1)
    assert record.read_text() == newer


def test_published_results_render_the_same_card_and_notice_a_changed_study(tmp_path):
    study = write_study(tmp_path / "a.yaml", stages=None)
    results = valcard.run_here(study, tmp_path / "a")
    published = valcard.publish(results.directory, tmp_path / "published")
    assert not published.has("estimates")
    assert valcard.render(published).read_text() == valcard.render(results).read_text()
    require_match(published, study)
    with pytest.raises(valcard.InputError, match="`truth` differs"):
        require_match(published, write_study(study, stages=None, truth__residual__sd=3))
    with pytest.raises(valcard.InputError, match="own results"):
        valcard.publish(results.directory, tmp_path)
