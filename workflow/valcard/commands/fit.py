"""`valcard fit`, and the options for data files that it shares with `valcard new`."""

from collections.abc import Callable
from typing import Any

import click


def _choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


def _renames(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write OLD=NEW.")
    return dict(pair.rsplit("=", 1) for pair in pairs)


_DATA_OPTIONS: dict[str, dict[str, Any]] = {
    "formula": {"help": "A mixed model, as for lme4: 'rt ~ a * b + (1 + a | subject)'."},
    "model": {"type": _choice("ezdm", "mixed"), "help": "ezdm is the diffusion model."},
    "family": {"type": _choice("gaussian", "binomial"), "help": "Default: gaussian."},
    "method": {"type": _choice("REML", "ML"), "help": "For Gaussian models. Default: REML."},
    "seed": {"type": click.IntRange(0), "metavar": "N", "help": "For the diffusion fit's sampler."},
    "subject": {"metavar": "COLUMN", "help": "The subjects' ids, if the name is unusual."},
    "item": {"metavar": "COLUMN", "help": "Which group of the formula is the items."},
    "rt": {"metavar": "COLUMN", "help": "The diffusion model's response times."},
    "response": {"metavar": "COLUMN", "help": "The diffusion model's responses."},
    "condition": {"metavar": "COLUMN", "multiple": True, "help": "A diffusion factor. Repeatable."},
    "rename": {
        "metavar": "OLD=NEW",
        "multiple": True,
        "callback": _renames,
        "help": "Give a column another name. Repeatable.",
    },
    "keep": {
        "metavar": "FILTER",
        "multiple": True,
        "help": "Keep rows such as 'block != practice' or 'age >= 18'. Repeatable.",
    },
    "trim": {
        "type": (float, float),
        "metavar": "LOW HIGH",
        "help": "Keep RTs, or a Gaussian response, in this range, in the file's unit.",
    },
    "rt-unit": {"metavar": "UNIT", "help": "s, ms, log-ms, log10-ms or log-s, if it is unclear."},
    "success": {"metavar": "VALUE", "help": "The response that is correct, or the upper one."},
    "decimal": {"type": _choice(".", ","), "help": "The decimal mark, if it is unclear."},
    "sheet": {"metavar": "NAME", "help": "The sheet of a workbook that has several."},
    "encoding": {"metavar": "NAME", "help": "A text file's encoding, if letters come out wrong."},
}


def data_options[F: Callable[..., None]](function: F) -> F:
    for name, settings in reversed(_DATA_OPTIONS.items()):
        function = click.option(f"--{name}", **settings)(function)
    return function


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed. The defaults belong to the Python functions."""
    return {name: value for name, value in options.items() if value not in (None, (), {})}


@click.command("fit")
@click.argument("data")
@data_options
@click.option("--json", "as_json", is_flag=True, help="Print the fit and all estimates as JSON.")
def command(data: str, as_json: bool, **options: Any) -> None:
    """Fit one data file and show the estimates.

    DATA is a CSV, TSV, Excel or Parquet file, or - for standard input.
    """
    from valcard.pilot.api import fit

    fitted = fit("/dev/stdin" if data == "-" else data, **given(options))
    click.echo(fitted.to_json() if as_json else fitted)
