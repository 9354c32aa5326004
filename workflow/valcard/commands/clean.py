from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path

import click

from valcard.errors import InputError


@click.command("clean")
@click.argument(
    "results", default="results", type=click.Path(path_type=Path), metavar="[RESULTS_DIR]"
)
@click.option("--yes", is_flag=True, help="Remove them without asking.")
def command(results: Path, yes: bool) -> None:
    """List the cells that no study uses, then remove them.

    RESULTS_DIR is one study's folder or, by default, `results`, which holds them all.
    """
    from valcard.launch.cleaning import has_run, unused_files
    from valcard.launch.locks import run_lock
    from valcard.layout import Folder

    folders = [Folder(root) for root in (results, *sorted(results.glob("*/")))]
    if not (folders := list(filter(has_run, folders))):
        raise InputError(f"{results}: no study has run here. Name a results folder.")
    with ExitStack() as locks:
        unused = []
        for folder in folders:
            locks.enter_context(run_lock(folder))
            unused += unused_files(folder)
        if not unused:
            click.echo("Every stored cell is in use.")
            return
        for parent, files in groupby(unused, lambda path: path.parent):
            sizes = [path.stat().st_size for path in files]
            click.echo(f"{parent}  {len(sizes):>5} file(s)  {sum(sizes) / 1e6:8.1f} MB")
        if not yes:
            click.confirm("Remove these cells?", abort=True)
        for path in unused:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
        click.echo(f"Removed {len(unused):,} file(s).")
