import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valcard.errors import InputError
from valcard.models.mixed.formula import parse_formula


def spelt(effects):
    return {":".join(sorted(effect)) or "1" for effect in effects}


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("1", "1"),
        ("a * b", "1 a b a:b"),
        ("b:a + a:b", "1 a:b"),
        ("0 + a", "a"),
        ("a - 1", "a"),
        ("-1 + a + 1", "1 a"),
        ("a * b - a", "1 b a:b"),
        ("a * b:c", "1 a b:c a:b:c"),
        ("a * (b + c)", "1 a b c a:b a:c"),
        ("(a + b + c)^2", "1 a b c a:b a:c b:c"),
        ("(a + b) / c", "1 a b a:b:c"),
        ("x.1 + größe", "1 x.1 größe"),
    ],
)
def test_fixed_terms_expand_as_in_r(right, terms):
    assert spelt(parse_formula(f"y ~ {right}").fixed) == set(terms.split())


def test_random_terms():
    formula = parse_formula("y ~ (a || g) + (0 + a * b | h:g) + (1 | g / h / i)")
    assert [(spelt(t.effects), *spelt([t.group]), t.correlated) for t in formula.random] == [
        ({"1", "a"}, "g", False),
        ({"a", "b", "a:b"}, "g:h", True),
        ({"1"}, "g", True),
        ({"1"}, "g:h", True),
        ({"1"}, "g:h:i", True),
    ]
    assert (formula.predictors, formula.groups) == (("a", "b"), ("g", "h", "i"))


def test_backquotes_hold_any_name():
    formula = parse_formula("`RT (ms)` ~ `a + b` + (1 | `subject|id`)")
    assert (formula.response, formula.names) == ("RT (ms)", ("a + b", "subject|id"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("y ~ __import__('os')", "cannot call functions"),
        ("log(y) ~ a", "cannot call functions such as log"),
        ("y a", "needs a `~`"),
        ("y ~", "its end"),
        ("y ~ .", "a column's name"),
        ("y ~ 2", "a column's name"),
        ("y ~ a + 1 | g", "brackets around"),
        ("y ~ (1 | g", "needs a `\\)`"),
        ("y ~ (0 | g)", "holds effects"),
        ("y ~ ((1 | h) | g)", "holds effects"),
        ("y ~ a * (1 | g)", "can only be added"),
        ("y ~ a - (1 | g)", "cannot be subtracted"),
        ("y ~ y", "both sides"),
        ("y ~ 0", "no terms"),
        ("y ~ " + "*".join("abcdefghij"), "more than 256 terms"),
        ("y ~ " + "(" * 500 + "a" + ")" * 500, "nests more than"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_formula_is_explained(text, said):
    with pytest.raises(InputError, match=said):
        parse_formula(text)


@settings(derandomize=True, max_examples=400, database=None)
@given(st.lists(st.sampled_from([*"ab01+-*:/^()|~`.2 ", "||", "(a|g)"]), max_size=14).map("".join))
def test_any_text_is_parsed_or_refused(text):
    with contextlib.suppress(InputError):
        formula = parse_formula(f"y ~ {text}")
        assert formula == parse_formula(f"y ~ ({text})")
