"""A YAML file as plain values, within the limits, with the line of every key."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from valcard import limits
from valcard.errors import InputError, Place

_NULLS = ("", "~", "null", "Null", "NULL")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_COMMA_CURE = "Write a number with a decimal point (1.5), and a list in brackets ([20, 50])."
_SYNTAX_CURES = {
    rb"(?m)^ *\t": "Indent with spaces, not tabs.",
    rb"(?m)^```": "Delete the lines that start with ```.",
    rb"\xc2\xa0": "It has non-breaking spaces, as pasted text may. Type those spaces again.",
    rb"": "Check the indentation and brackets, start a note with #, and quote text that has a "
    "colon or a bracket in it.",
}


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[tuple[str, ...], int] = {}
        self._count = 0
        with self.blamed():
            self.content = self._read()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Puts this file, and the line and key at fault, in front of any InputError."""
        try:
            yield
        except InputError as error:
            place = _folded(error.place)
            nearest = (place[:length] for length in range(len(place), 0, -1))
            line = next((self._lines[at] for at in nearest if at in self._lines), None)
            where = f"{self.path}, line {line}" if line else str(self.path)
            key = ".".join(part for part in error.place if isinstance(part, str))
            raise InputError(": ".join(filter(None, [where, key, str(error)]))) from None

    def _read(self) -> dict[str, Any]:
        try:
            with self.path.open("rb") as file:
                text = file.read(limits.STUDY_BYTES + 1)
        except OSError as error:
            raise InputError(f"{error.strerror}. Name a YAML file that exists.") from None
        if len(text) > limits.STUDY_BYTES:
            raise InputError(f"larger than {limits.STUDY_BYTES:,} bytes, the limit.")
        try:
            _check_depth(text)
            root = yaml.compose(text, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, text) from None
        except yaml.YAMLError:
            raise InputError("this is not UTF-8 text. Save it with the UTF-8 encoding.") from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError("no `key: value` lines found. `valcard new` writes an example.")
        return self._mapping(root, ())

    def _value(self, node: yaml.Node, place: Place) -> Any:
        # Counted here, after aliases are followed, so that one that explodes is stopped.
        self._count += 1
        if self._count > limits.STUDY_VALUES or len(place) > limits.STUDY_DEPTH:
            raise InputError(
                f"with aliases expanded it has more than {limits.STUDY_VALUES:,} values or "
                f"{limits.STUDY_DEPTH} levels, the limits. Shorten it."
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, at)) for at, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        return node.value if node.style else _plain(node.value, place)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError("a key must be plain text. Put it in quotes.", place)
            key = key_node.value.strip()
            inside = (*place, key)
            self._lines[_folded(inside)] = key_node.start_mark.line + 1
            value = self._value(value_node, inside)
            parents = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(parent, dict) for parent in parents):
                for parent in parents:
                    merged = parent | merged
            elif key.isdigit() and value is None:
                raise InputError(f"a comma has split a number. {_COMMA_CURE}", inside)
            elif key in own:
                raise InputError("this key is given twice. Remove one.", inside)
            else:
                own[key] = value
        return merged | own


def _folded(place: Place) -> tuple[str, ...]:
    return tuple(str(part).casefold() for part in place)


def _plain(text: str, place: Place) -> Any:
    """Levels such as `007` and `no` must stay text, so the schema converts all that is in doubt."""
    if text in _NULLS:
        return None
    if _DECIMAL_COMMA.fullmatch(text):
        raise InputError(f"found '{text}'. {_COMMA_CURE}", place)
    for kind in (int, float):
        with suppress(ValueError):
            if str(kind(text)) == text and text[-1].isdigit():
                return kind(text)
    return text


def _check_depth(text: bytes) -> None:
    """The composer recurses, so depth is checked on the flat stream of events first."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.STUDY_DEPTH:
            raise InputError(f"nested more than {limits.STUDY_DEPTH} levels deep, the limit.")


def _syntax_error(error: yaml.MarkedYAMLError, text: bytes) -> InputError:
    marks = [mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark]
    lines = " to ".join(str(line) for line in sorted(set(marks)))
    cure = next(cure for sign, cure in _SYNTAX_CURES.items() if re.search(sign, text))
    return InputError(f"line {lines} is not valid YAML ({error.problem}). {cure}")
