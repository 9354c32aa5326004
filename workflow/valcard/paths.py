"""Where the files beside the Python code are, in a checkout and in an installed wheel."""

from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
STAN = ROOT / "stan"
REPORT = ROOT / "report"
SCRIPTS = ROOT / "scripts"
EXAMPLES = ROOT / "config" / "studies"


def cache_directory() -> Path:
    """Holds compiled code, so that the installation stays read-only and directories share it."""
    return user_cache_path("valcard")
