import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valcard.design.terms import contrast_codes, design_terms, model_matrix
from valcard.design.trials import cell_table, group_sizes, row_count, trial_table
from valcard.design.truth import effects_from_cell_means
from valcard.design.variation import Population
from valcard.study.schema import Design, Factor, Variation

seeded = settings(derandomize=True, deadline=None, max_examples=40)
CONTRASTS = ["deviation", "treatment", "sum", "helmert", "successive"]


@pytest.mark.parametrize("contrasts", ["deviation", "helmert", "successive"])
def test_two_levels_are_coded_as_halves(contrasts):
    codes = contrast_codes("a", Factor(levels=("x", "y"), contrasts=contrasts))
    assert {name: list(code) for name, code in codes.items()} == {"a": [-0.5, 0.5]}


@pytest.mark.parametrize(
    ("contrasts", "expected"),
    [
        ("deviation", [5, 2, 10]),
        ("treatment", [1, 2, 10]),
        ("sum", [5, -2, 6]),
        ("helmert", [5, 2, 9]),
        ("successive", [5, 2, 8]),
    ],
)
def test_each_contrast_compares_what_its_name_says(contrasts, expected):
    design = Design(subjects=2, factors={"a": Factor(levels=("x", "y", "z"), contrasts=contrasts)})
    effects = effects_from_cell_means(design, {"x": 1, "y": 3, "z": 11}, lambda means: means)
    assert list(effects.values()) == pytest.approx(expected)


@seeded
@given(st.lists(st.tuples(st.integers(2, 3), st.sampled_from(CONTRASTS)), min_size=1, max_size=3))
def test_effects_from_cell_means_give_those_means_back(shapes):
    factors = {
        f"f{at}": Factor(levels=tuple(f"l{at}{n}" for n in range(count)), contrasts=contrasts)
        for at, (count, contrasts) in enumerate(shapes)
    }
    design, cells = Design(subjects=2, factors=factors), cell_table(factors)
    names = [":".join(levels) for levels in zip(*cells.values(), strict=True)]
    means = np.random.default_rng(len(names)).normal(size=len(names))
    effects = effects_from_cell_means(design, dict(zip(names, means, strict=True)), lambda m: m)
    assert model_matrix(design, design_terms(design), cells) @ [*effects.values()] == pytest.approx(
        means
    )


@seeded
@given(st.integers(2, 500), st.lists(st.floats(0.1, 10), min_size=2, max_size=5))
def test_groups_add_up_and_follow_their_shares(total, shares):
    named = {str(at): share for at, share in enumerate(shares)}
    sizes = group_sizes(total, {"g": Factor(levels=tuple(named), between="subject", shares=named)})
    assert sizes.sum() == total
    assert np.abs(sizes - total * np.array(shares) / sum(shares)).max() < 1


def test_a_latin_square_shows_each_item_once_and_every_condition_equally():
    rotating = Factor(levels=("x", "y"), counterbalanced=True)
    group = Factor(levels=("old", "young"), between="subject")
    design = Design(subjects=16, items=12, factors={"a": rotating, "b": rotating, "age": group})
    table = pd.DataFrame(trial_table(design))
    assert len(table) == row_count(design) == len(table.drop_duplicates(["subject", "item"]))
    assert set(table.value_counts(["subject", "a", "b"])) == {3}
    assert set(table.value_counts(["item", "age", "a", "b"])) == {2}
    assert set(table.groupby("subject")["age"].nunique()) == {1}


def test_a_population_has_the_stated_sds_and_correlation():
    variation = Variation(sd={"a": 2, "b": 0.5}, correlation={"a~b": -0.6})
    population = Population(variation, ["a", "b", "c"], "subject")
    drawn = population.draw(200_000, np.random.default_rng(0))
    expected = [2, 0.5, 0, -0.6, np.nan, np.nan]
    assert population.truth == pytest.approx(expected, nan_ok=True)
    assert population.in_sample(drawn) == pytest.approx(expected, rel=0.01, nan_ok=True)
