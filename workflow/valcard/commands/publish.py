import click


@click.command("publish")
@click.argument("folders", nargs=-1, required=True, metavar="RESULTS_DIR...")
@click.option("--to", default="results/published", show_default=True, metavar="DIR")
def command(folders: tuple[str, ...], to: str) -> None:
    """Copy just what a card is rendered from, to keep in git."""
    from valcard.publishing import publish

    for folder in folders:
        click.echo(publish(folder, to).directory)
