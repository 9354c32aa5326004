"""Cards of small mixed-model studies, whose analyses give different kinds of rows."""

import pytest

import valcard
from tests.card.reading import Card
from tests.support import MIXED, write_study

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = "(1 | subject) + (1 | item)"
THREE_LEVELS = {"load": {"levels": ["low", "=mid", "<b>high"], "between": "item"}}
STUDIES = {
    "items limit the power": (
        {"design__subjects": [8, 16], "design__items": [6, 12], "stages": None},
        "More subjects alone cannot reach 80%: with 12 items",
    ),
    "an SD of 0": (
        {"truth__subject": {"sd": {"Intercept": 1, "load": [0, 1]}}},
        "The truth is 0 for subject SD of load.",
    ),
    "an analysis with p values only": (
        {"analyses": {"min-F": {"anova": "minF"}, "mixed": {}}, "stages": None},
        "Beside “min-F”, “mixed” detects load",
    ),
    "a factor of three levels": (
        {
            "design__factors": THREE_LEVELS,
            "truth__population": {"Intercept": 10, "load[<b>high]": [0, 1, 2]},
            "truth__subject": {"sd": {"Intercept": 1}},
            "analyses": {"mixed": {"formula": f"y ~ load + {RANDOM}"}},
        },
        "a true load[<b>high] effect of 1",
    ),
    "a comparison of random effects": (
        {
            "stages": None,
            "analyses": {
                "slope": {
                    "formula": "y ~ load + (1 + load | subject) + (1 | item)",
                    "against": f"y ~ load + {RANDOM}",
                }
            },
        },
        "“slope” rejects the smaller model in",
    ),
    "no recovery stage": ({"stages": ["null_effects"]}, "The recovery stage did not run."),
}


@pytest.mark.parametrize("case", STUDIES)
def test_the_card_says_what_is_particular_to_the_study(tmp_path, case):
    changes, expected = STUDIES[case]
    card = Card(valcard.run_here(write_study(tmp_path / "s.yaml", MIXED, **changes), tmp_path))
    assert expected in card.text
    assert card.blemishes() == []
