"""The top of the card, for the terminal."""

from valcard.card.answer import answer, remark
from valcard.card.checks import headline
from valcard.card.stored import Stored
from valcard.results import Results


def brief(results: Results) -> str:
    """The headline and the answer, a line each."""
    stored = Stored(results)
    word, reason = headline(stored)
    lines = [f"{stored.run['name']}: {word}. {reason}", answer(stored), remark(stored)]
    return "\n".join(filter(None, lines))
