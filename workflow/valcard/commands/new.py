"""`valcard new`."""

import shlex
from typing import Any

import click

from valcard.commands.fit import data_options, given


@click.command("new")
@click.argument("study", required=False, metavar="[STUDY.yaml]")
@click.option("--example", metavar="NAME", help="The shipped example to start from.")
@click.option("--list", "only_list", is_flag=True, help="List the examples and write nothing.")
@click.option("--pilot", metavar="FILE", help="The data to take the design and values from.")
@click.option("--effect", metavar="TERM", help="The pilot's effect to sweep. Default: the first.")
@click.option("--replications", type=click.IntRange(1), help="Default: what takes minutes.")
@click.option("--force", "overwrite", is_flag=True, help="Replace the study file if it exists.")
@data_options
def command(study: str | None, only_list: bool, **options: Any) -> None:
    """Write a commented study file, from an example or from pilot data.

    Without STUDY.yaml, it is named after the example or the pilot.
    """
    from valcard.pilot.api import new
    from valcard.pilot.destination import examples

    listing = "\n".join(f"  {name:<18} {title}" for name, title in examples().items())
    if only_list:
        click.echo(listing)
        return
    path = shlex.quote(str(new(study, **given(options))))
    if not (options["pilot"] or options["example"]):
        click.echo(f"--example NAME chooses among:\n{listing}", err=True)
    click.echo(f"Wrote {path}. Read it, then: valcard run {path}")
