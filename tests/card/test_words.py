import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valcard.card import words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (words.number(-0.012345), "−0.0123"),
        (words.number(12345.6), "12,346"),
        (words.number(100), "100"),
        (words.number(float("nan")), "–"),
        (words.fixed(-0.001), "0.00"),
        (words.percent(0.796), "79.6%"),
        (words.percent(0.99999), ">99.9%"),
        (words.percent(1), "100%"),
        (words.with_error(39.4712, 1.234), "39.5 ± 1.2"),
        (words.with_error(2.5, float("nan")), "2.5"),
        (words.part_of(1, 1, "fit"), "1 of 1 fit"),
        (words.listed("a"), "a"),
        (words.listed("abc"), "a, b and c"),
        (words.listed("abcde", 3), "a, b and 3 more"),
    ],
)
def test_examples(text, expected):
    assert text == expected


@settings(derandomize=True)
@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_reads_back_to_three_digits(value):
    read = float(words.number(value).replace("−", "-").replace(",", ""))
    assert read == pytest.approx(value, rel=0.0051, abs=0)
