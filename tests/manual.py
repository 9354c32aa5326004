"""Follows a page of the manual as a reader would."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def run_page(page, directory):
    """In order: saves each block with a title as that file, and runs the `sh` blocks and the
    untitled `python` blocks. Returns what they printed."""
    printed = []
    for language, title, text in _BLOCK.findall((ROOT / "docs" / page).read_text()):
        if title:
            (directory / title).write_text(text)
        elif language in ("sh", "python"):
            shell = ["bash", "-euo", "pipefail"] if language == "sh" else ["python"]
            done = subprocess.run(
                [*shell, "-c", text], cwd=directory, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
            printed.append(done.stdout)
    return "".join(printed)
