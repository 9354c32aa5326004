"""How a user wants data read and fitted. Each field is also an option of `fit` and `new`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from valcard.errors import InputError


@dataclass(frozen=True)
class Options:
    formula: str | None = None
    model: str | None = None
    family: str = "gaussian"
    method: str = "REML"
    seed: int = 1
    subject: str | None = None
    item: str | None = None
    rt: str | None = None
    response: str | None = None
    condition: Sequence[str] | str = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    """New column names, by the names in the file."""
    keep: Sequence[str] | str = ()
    """Filters such as `block != practice`. A row must pass all of them."""
    trim: tuple[float, float] | None = None
    """The lowest and highest RT (or Gaussian response) to keep, as the file writes them."""
    rt_unit: str | None = None
    success: str | None = None
    """The response that counts as 1, or as the upper boundary."""
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.model not in (("mixed", None) if self.formula else ("ezdm",)):
            raise InputError(
                "choose one model: --formula 'y ~ x + (1 | subject)' for a mixed model, or "
                "--model ezdm for the diffusion model."
            )
        if self.formula:
            kind, foreign = "a formula", ["rt", "response", "condition", "rt_unit"]
        else:
            kind, foreign = "the diffusion model", ["item", "family", "method"]
        for name in foreign:
            if getattr(self, name) != getattr(Options, name):
                raise InputError(f"--{name.replace('_', '-')} does not go with {kind}. Remove it.")
        if self.decimal not in (None, ".", ","):
            raise InputError("the decimal mark is '.' or ','.")


def listed(given: Sequence[str] | str) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
