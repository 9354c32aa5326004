"""One folder per model. Each is imported only when a study names it."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from valcard.errors import InputError, suggest

if TYPE_CHECKING:
    from valcard.models.base import Model

BUILT_IN = ("ezdm", "mixed")


def load_model(name: str, family: str = "gaussian", response: str = "y") -> "Model":
    """A built-in model by name, or a user's model by the path of its Python file."""
    if name.endswith(".py"):
        return import_module("valcard.models.bayes.loading").load_model_file(Path(name))
    if name == "mixed":
        return import_module("valcard.models.mixed").MixedModel(family, response)
    if name == "ezdm":
        return import_module("valcard.models.ezdm").model
    cure = suggest(name, [*BUILT_IN, "the path of a .py file"])
    raise InputError(f"'{name}' is not a model. {cure}", ("model",))
