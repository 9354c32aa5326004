import re
from pathlib import Path

import click

from valcard.paths import ROOT

_SETS_CORES = re.compile(r"-[cj]|--(cores|jobs|profile|executor)(=|$)")
_ACCEPTED = {"validated": ("validated",), "undecided": ("validated", "undecided")}


@click.command(
    "run", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="STUDY.yaml... [SNAKEMAKE OPTIONS]"
)
@click.option("--results", metavar="DIR", help="Where the studies' folders go.  [default: results]")
@click.option("--earlier", metavar="DIR", help="Earlier results; the card lists what has moved.")
@click.option("--job-seconds", type=float, help="Pack cells into jobs of about this length.")
@click.option(
    "--require",
    type=click.Choice(list(_ACCEPTED)),
    help="Exit with status 3 unless every card's headline is at least this.",
)
def command(
    arguments: tuple[str, ...], require: str | None, **settings: str | float | None
) -> None:
    """Run studies and write their cards.

    Other options go to Snakemake, such as --cores 8 (the default is all), --dry-run, or
    --profile slurm for the shipped SLURM profile.
    """
    studies, options = _split(list(arguments))
    if not studies:
        raise click.UsageError("Name a study file. `valcard new` writes one.")

    from snakemake.cli import main as snakemake

    from valcard.launch import session

    given = {name: value for name, value in settings.items() if value is not None}
    moves = any(re.match(r"-d|--directory", option) for option in options)
    session.launcher_settings.update(
        given, studies=[Path(study).absolute() if moves else study for study in studies]
    )
    cores = [] if any(map(_SETS_CORES.match, options)) else ["--cores", "all"]
    defaults = ["--snakefile", str(ROOT / "workflow" / "Snakefile"), "--scheduler", "greedy"]
    try:
        snakemake([*defaults, *cores, "--drop-metadata", *_with_shipped_profile(options)])
    except SystemExit as ending:
        if ending.code:
            raise
    if not require:
        return
    (run,) = session.sessions
    headlines = run.headlines()
    run.close()
    if short := {name: said for name, said in headlines.items() if said not in _ACCEPTED[require]}:
        for name, said in short.items():
            click.echo(f"{name} is {said}, and --require asks for {require}.", err=True)
        raise SystemExit(3)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Studies are the leading arguments, and any later YAML file that is no option's value."""
    studies: list[str] = []
    options: list[str] = []
    for argument in arguments:
        is_value = "=" in argument or (
            options and options[-1].startswith(("--configfile", "--profile"))
        )
        is_yaml = argument.casefold().endswith((".yaml", ".yml")) and not is_value
        is_study = not argument.startswith("-") and (not options or is_yaml)
        (studies if is_study else options).append(argument)
    return studies, options


def _with_shipped_profile(options: list[str]) -> list[str]:
    """`--profile slurm` means the user's own profile of that name if there is one."""
    from platformdirs import site_config_path, user_config_path

    homes = (Path(), user_config_path("snakemake"), site_config_path("snakemake"))
    if any((home / "slurm").is_dir() for home in homes):
        return options
    shipped = str(ROOT / "workflow" / "profiles" / "slurm")
    return [
        shipped if (before, option) == ("--profile", "slurm") else option
        for before, option in zip(["", *options], options, strict=False)
    ]
