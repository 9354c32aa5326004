"""The `valcard` command."""

import os
from importlib import import_module
from typing import Any

import click

from valcard.errors import ValcardError, describe

_COMMANDS = ("new", "check", "run", "render", "simulate", "fit", "clean", "publish")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            import_module(f"valcard.commands.{cmd_name}").command if cmd_name in _COMMANDS else None
        )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has seen enough
        except (ValcardError, OSError) as error:
            raise click.ClickException(describe(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="valcard")
def main() -> None:
    """Can this model be trusted, and how many subjects, trials or items does the study need?"""
    # The matrices are small, so further BLAS threads only burn CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
