"""The study file's reference and JSON Schema, from the typed models."""

import json
from collections.abc import Iterator
from typing import Any

from valcard.models.ezdm.definition import DiffusionOptions
from valcard.models.mixed import MixedModel
from valcard.study.schema import Point, Settings, StudyFile

type Schema = dict[str, Any]

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_KINDS = {"string": "text", "integer": "whole number", "boolean": "`true` or `false`"}


def study_reference() -> str:
    point = Point.model_json_schema()
    sections = {
        "Settings": _rows(Settings.model_json_schema(), ""),
        "Design and truth": _rows(point, ""),
        "An analysis of a mixed model": _rows(MixedModel.Options.model_json_schema(), ""),
        "An analysis of the diffusion model": _rows(DiffusionOptions.model_json_schema(), ""),
    }
    header = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n"
    return "\n\n".join(f"## {title}\n\n{header}{''.join(rows)}" for title, rows in sections.items())


def _rows(section: Schema, above: str, definitions: Schema | None = None) -> Iterator[str]:
    definitions = definitions or section.get("$defs", {})
    for name, field in section["properties"].items():
        inner = _choices(field, definitions)[0]
        by_name = _choices(inner.get("additionalProperties") or {}, definitions)[0]
        meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
        nested = "properties" in inner or "properties" in by_name
        default = "required" if name in section.get("required", []) else ""
        if not nested and field.get("default") not in (None, "", {}):
            default = f"`{json.dumps(field['default']).strip('"')}`"
        value = "" if nested else _value(field, definitions)
        yield f"| `{above}{name}` | {value} | {default} | {meaning} |\n"
        if "properties" in inner:
            yield from _rows(inner, f"{above}{name}.", definitions)
        elif nested:
            yield from _rows(by_name, f"{above}{name}.NAME.", definitions)


def _choices(field: Schema | bool, definitions: Schema) -> list[Schema]:
    if isinstance(field, bool):
        return [{}]
    options = [each for each in field.get("anyOf", [field]) if each.get("type") != "null"]
    return [
        definitions[each["$ref"].split("/")[-1]] if "$ref" in each else each for each in options
    ]


def _value(field: Schema, definitions: Schema) -> str:
    described = []
    for choice in _choices(field, definitions):
        if "enum" in choice:
            described.append(", ".join(f"`{name}`" for name in choice["enum"]))
        elif choice.get("type") == "array":
            described.append(f"list of {_value(choice['items'], definitions)}")
        elif choice.get("type") == "object":
            inside = _value(choice["additionalProperties"], definitions)
            described.append(f"{inside} by name" if inside else "settings")
        else:
            kind = str(choice.get("type", ""))
            bounds = [f"{sign} {choice[key]:,}" for key, sign in _BOUNDS.items() if key in choice]
            described.append(" ".join([_KINDS.get(kind, kind), ", ".join(bounds)]).strip())
    return ", or ".join(described)


def json_schema() -> Schema:
    """For editors: the models' schema, with a list allowed wherever the grid allows one."""
    schema = StudyFile.model_json_schema()
    for name in Point.model_json_schema()["$defs"]:
        schema["$defs"][name] = _with_lists(schema["$defs"][name])
    return schema


def _with_lists(node: Any) -> Any:
    if isinstance(node, list):
        return [_with_lists(each) for each in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") in ("number", "integer"):
        listed = {"type": "array", "items": node}
        return {"anyOf": [node, listed], "description": node.get("description", "")}
    return {key: _with_lists(value) for key, value in node.items()}
