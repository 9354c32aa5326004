import click


@click.command("render")
@click.argument("folders", nargs=-1, required=True, metavar="RESULTS_DIR...")
def command(folders: tuple[str, ...]) -> None:
    """Rebuild card.html from stored tables, without fitting."""
    from valcard.api import render

    for folder in folders:
        click.echo(render(folder))
