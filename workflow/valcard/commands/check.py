import click


@click.command("check")
@click.argument("studies", nargs=-1, required=True, metavar="STUDY.yaml...")
@click.option("--results", default="results", metavar="DIR", help="Where finished cells are.")
def command(studies: tuple[str, ...], results: str) -> None:
    """Validate a study; show its designs, terms and run time."""
    from valcard.checking import check

    for study in studies:
        click.echo(check(study, results))
