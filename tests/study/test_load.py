import pytest

from tests.support import EZDM, MIXED, ROOT, STUDIES, write_study
from valcard import InputError, limits
from valcard.study.load import load_study
from valcard.study.stages import Stages

CLEAN = (STUDIES / "crossed.yaml").read_text()


def keys(path):
    return list(Stages(load_study(path)).series)


def refusal(path):
    with pytest.raises(InputError) as caught:
        Stages(load_study(path))
    message = str(caught.value)
    assert message.startswith(str(path))
    return message


@pytest.mark.parametrize(
    "path", [*STUDIES.glob("*.yaml"), *ROOT.glob("config/studies/*.yaml")], ids=lambda p: p.stem
)
def test_every_shipped_study_loads(path):
    assert keys(path)


def test_the_grid_is_the_product_of_the_lists(tmp_path):
    path = write_study(
        tmp_path / "a.yaml", design__subjects=[8, 12], truth__item__sd__Intercept=[1, 2.5]
    )
    assert [design.values for design in load_study(path).designs] == [
        {"subjects": subjects, "items": 6, "item.sd.Intercept": sd}
        for subjects in (8, 12)
        for sd in (1, 2.5)
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        f"# My study\n---\n{CLEAN}".encode(),
        CLEAN.replace("model: mixed", "Model: MIXED").replace("subjects:", "Subjects:").encode(),
        CLEAN.replace("levels", "Levels").replace("Intercept", "intercept").encode(),
        CLEAN.replace("800", "8e2").replace("sd: 200", 'sd: "200.00"').encode(),
        CLEAN.replace("Intercept~category", "category ~ Intercept").encode(),
    ],
    ids=range(9),
)
def test_a_file_as_people_save_it_is_the_same_study(tmp_path, saved):
    (tmp_path / "a.yaml").write_bytes(saved)
    assert keys(tmp_path / "a.yaml") == keys(STUDIES / "crossed.yaml")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "no `key: value` lines"),
        (f"title: Gr\xf6\xdfe\n{CLEAN}".encode("cp1252"), "UTF-8"),
        (f"My study\n{CLEAN}".encode(), "start a note with #"),
        (CLEAN.replace("  subjects", "\tsubjects").encode(), "not tabs"),
        (CLEAN.replace("model: ", "model:\xa0").encode(), "non-breaking"),
        (f"```yaml\n{CLEAN}```".encode(), "Delete the lines"),
        (CLEAN.replace("0.2", "0,2").encode(), "decimal point"),
        (CLEAN.replace("items: 50", "items: 20,50").encode(), "list in brackets"),
        (f"{CLEAN}seed: 1\n".encode(), "given twice"),
        (f"{CLEAN}Seed: 1\n".encode(), "given twice"),
        (CLEAN.replace("design:", "desgin:").encode(), "Did you mean 'design'?"),
        (CLEAN.replace("subjects:", "subjetcs:").encode(), "line 8: design.subjetcs"),
    ],
    ids=range(12),
)
def test_an_unreadable_file_names_the_cause(tmp_path, saved, cause):
    (tmp_path / "a.yaml").write_bytes(saved)
    assert cause in refusal(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("base", "changes", "named"),
    [
        (EZDM, {"truth__subject__sd__drift": -1}, "truth.subject.sd.drift"),
        (EZDM, {"truth__population__ndt": 300}, "truth.population.ndt"),
        (EZDM, {"design__subjects": 1}, "design.subjects"),
        (EZDM, {"design__trials": 1}, "design.trials"),
        (EZDM, {"design__trials": []}, "design.trials"),
        (EZDM, {"design__trials": [30, 30]}, "none twice"),
        (EZDM, {"seed": [1, 2]}, "seed"),
        (EZDM, {"model": "ezdn"}, "Did you mean 'ezdm'?"),
        (
            EZDM,
            {
                "truth__subject__correlation": {
                    "drift~bound": 0.9,
                    "drift~ndt": 0.9,
                    "bound~ndt": -0.9,
                }
            },
            "truth.subject.correlation",
        ),
        (MIXED, {"truth__population__laod": 1}, "Did you mean 'load'?"),
        (MIXED, {"truth__item__sd__load": 1}, "truth.item.sd.load"),
        (MIXED, {"family": "poisson"}, "family"),
        (MIXED, {"stages": ["calibration"]}, "stages"),
        (MIXED, {"targets__width": {"laod": 1}}, "targets.width.laod"),
        (MIXED, {"analyses__a__formula": "y ~ age + (1 | subject)"}, "age"),
    ],
)
def test_a_bad_value_names_its_key(tmp_path, base, changes, named):
    assert named in refusal(write_study(tmp_path / "a.yaml", base, **changes))


def test_levels_that_look_like_numbers_or_booleans_stay_text(tmp_path):
    path = tmp_path / "a.yaml"
    for written, levels in [("007, 7", ("007", "7")), ("no, true", ("no", "true"))]:
        path.write_text(CLEAN.replace("ingroup, outgroup", written))
        assert load_study(path).designs[0].point.design.factors["category"].levels == levels


def test_aliases_and_merges_work(tmp_path):
    merged = CLEAN.replace("  item:\n    sd:", "  item:\n    <<: {sd: {Intercept: 1}}\n    sd:")
    aliased = merged.replace("subjects: 100", "subjects: &n 100").replace("t: 100", "t: *n")
    (tmp_path / "a.yaml").write_text(aliased)
    assert keys(tmp_path / "a.yaml") == keys(STUDIES / "crossed.yaml")


EXPLODING = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (EXPLODING, f"{limits.STUDY_VALUES:,}"),
        ("a: &a [*a]", f"{limits.STUDY_DEPTH} levels"),
        ("a: " + "[" * 30 + "]" * 30, f"{limits.STUDY_DEPTH} levels"),
        ("a: " + "[" * 100_000, " nest"),
        ("#" * (limits.STUDY_BYTES + 1), f"{limits.STUDY_BYTES:,}"),
        (CLEAN.replace("subjects: 100", "subjects: 100000000"), str(limits.SUBJECTS)),
        (CLEAN.replace("s: 100\n", "s: 90000\n").replace("s: 50", "s: 9000"), f"{limits.ROWS:,}"),
        (CLEAN.replace("[0, 50]", str(list(range(2001)))), f"{limits.DESIGNS:,}"),
        (CLEAN.replace("replications: 1000", "replications: 9000000"), f"{limits.CELLS:,}"),
    ],
    ids=range(9),
)
def test_input_past_a_limit_is_refused_with_the_limit(tmp_path, text, limit):
    (tmp_path / "a.yaml").write_text(text)
    assert limit in refusal(tmp_path / "a.yaml")
