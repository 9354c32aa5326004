"""Reading lme4's formula syntax. A formula is only ever parsed: nothing in it is evaluated."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from valcard import limits
from valcard.errors import InputError

type Effect = frozenset[str]
"""The variables of a main effect or an interaction. The intercept has none."""

LONGEST, DEEPEST = 20_000, 20
_NAME = r"(?:[^\W\d]|\.)[\w.]*"
_TOKEN = re.compile(rf"`[^`]+`|{_NAME}|\d[\w.]*|\|\||\S")
_EXAMPLE = "as in `y ~ a * b + (1 + a | subject)`"


class RandomTerm(NamedTuple):
    effects: tuple[Effect, ...]
    group: Effect
    correlated: bool


@dataclass(frozen=True)
class Formula:
    response: str
    fixed: tuple[Effect, ...]
    random: tuple[RandomTerm, ...]
    names: tuple[str, ...]
    """Those after the `~`, in order of first appearance."""

    @property
    def predictors(self) -> tuple[str, ...]:
        return self._among([*self.fixed, *(e for term in self.random for e in term.effects)])

    @property
    def groups(self) -> tuple[str, ...]:
        return self._among(term.group for term in self.random)

    def _among(self, effects: Iterable[Effect]) -> tuple[str, ...]:
        used = frozenset().union(*effects)
        return tuple(name for name in self.names if name in used)


@dataclass
class _Sum:
    """What part of a formula stands for. `intercept` is None until a 0 or a 1 is written."""

    effects: list[Effect] = field(default_factory=list)
    intercept: bool | None = None
    random: list[RandomTerm] = field(default_factory=list)

    def with_intercept(self) -> tuple[Effect, ...]:
        return (*([] if self.intercept is False else [frozenset[str]()]), *self.effects)

    def plain(self) -> list[Effect]:
        if self.random or self.intercept is not None:
            raise InputError("0, 1 and random terms can only be added. Join them with `+`.")
        return self.effects


def _distinct(effects: Iterable[Effect]) -> list[Effect]:
    distinct = list(dict.fromkeys(effects))
    if len(distinct) > limits.TERMS:
        raise InputError(f"the formula has more than {limits.TERMS} terms, the limit.")
    return distinct


def _interactions(left: list[Effect], right: list[Effect]) -> list[Effect]:
    return _distinct(first | second for first in left for second in right)


class _Parser:
    """Recursive descent, with R's precedence: `^`, then `:`, `*` and `/`, `+` and `-`, and `|`."""

    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(_TOKEN.findall(text))]
        self.names: list[str] = []
        self.depth = 0

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in wanted else ""

    def unexpected(self, wanted: str) -> InputError:
        found = f"'{self.tokens[-1]}'" if self.tokens[-1] else "its end"
        return InputError(f"the formula has {found} where it needs {wanted}, {_EXAMPLE}.")

    def name(self) -> str:
        token = self.tokens[-1]
        quoted = len(token) > 2 and token[0] == "`"
        if not quoted and (token == "." or not re.fullmatch(_NAME, token)):
            raise self.unexpected("a column's name")
        self.tokens.pop()
        if self.tokens[-1] == "(" and not quoted:
            raise InputError(
                f"a formula cannot call functions such as {token}(). Give the values a column of "
                "their own, or put a `+` before the bracket."
            )
        return token[1:-1] if quoted else token

    def sum(self) -> _Sum:
        total, sign = _Sum(), self.take("+", "-") or "+"
        while sign:
            part = self.product()
            if part.intercept is not None:
                total.intercept = part.intercept == (sign == "+")
            if sign == "+":
                total.effects = _distinct(total.effects + part.effects)
                total.random += part.random
            elif part.random:
                raise InputError("a random term cannot be subtracted. Leave it out instead.")
            else:
                total.effects = [effect for effect in total.effects if effect not in part.effects]
            sign = self.take("+", "-")
        return total

    def product(self) -> _Sum:
        total = self.interaction()
        while operator := self.take("*", "/"):
            left, right = total.plain(), self.interaction().plain()
            if operator == "*":
                total = _Sum(_distinct(left + right + _interactions(left, right)))
            else:
                total = _Sum(_distinct(left + _interactions([frozenset().union(*left)], right)))
        return total

    def interaction(self) -> _Sum:
        total = self.power()
        while self.take(":"):
            total = _Sum(_interactions(total.plain(), self.power().plain()))
        return total

    def power(self) -> _Sum:
        base = self.atom()
        if not self.take("^"):
            return base
        if not re.fullmatch("[1-9]", self.tokens[-1]):
            raise self.unexpected("an order from 1 to 9")
        effects = base.plain()
        for _ in range(int(self.tokens.pop()) - 1):
            effects = _distinct(effects + _interactions(effects, base.effects))
        return _Sum(effects)

    def atom(self) -> _Sum:
        if number := self.take("0", "1"):
            return _Sum(intercept=number == "1")
        if not self.take("("):
            self.names.append(self.name())
            return _Sum([frozenset(self.names[-1:])])
        self.depth += 1
        if self.depth > DEEPEST:
            raise InputError(f"the formula nests more than {DEEPEST} brackets, the limit.")
        inside = self.sum()
        if bar := self.take("|", "||"):
            effects, groups = inside.with_intercept(), self.product().plain()
            if inside.random or not effects or not groups:
                raise InputError(f"a random term holds effects and their grouping, {_EXAMPLE}.")
            inside = _Sum(random=[RandomTerm(effects, group, bar == "|") for group in groups])
        if not self.take(")"):
            raise self.unexpected("a `)`")
        self.depth -= 1
        return inside


def parse_formula(text: str) -> Formula:
    if len(text) > LONGEST:
        raise InputError(f"the formula is longer than {LONGEST:,} characters, the limit.")
    parser = _Parser(text)
    response = parser.name()
    if not parser.take("~"):
        raise parser.unexpected("a `~`")
    right = parser.sum()
    if parser.tokens[-1]:
        raise parser.unexpected("brackets around the term" if "|" in parser.tokens[-1] else "a `+`")
    if response in parser.names:
        raise InputError(f"'{response}' is on both sides of the formula. Remove it on the right.")
    if not right.with_intercept() and not right.random:
        raise InputError("the formula has no terms. Write `1` for an intercept.")
    names = tuple(dict.fromkeys(parser.names))
    return Formula(response, right.with_intercept(), tuple(right.random), names)
