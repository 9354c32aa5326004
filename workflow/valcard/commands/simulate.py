import click


@click.command("simulate")
@click.argument("study", metavar="STUDY.yaml")
@click.option("--design", default=0, show_default=True, help="Its number in `valcard check`.")
@click.option("--replication", default=1, show_default=True, help="Counted from 1.")
def command(study: str, design: int, replication: int) -> None:
    """Print one cell's data as CSV."""
    from valcard.checking import simulate
    from valcard.results import csv_text

    click.echo(csv_text(simulate(study, design, replication)), nl=False)
