"""The corpus: the Markdown files that ship in this project's dependencies."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

# Release lists and legal texts are not documentation, and would be most of the bytes.
LEFT_OUT = re.compile(
    r"change-?log|changes|history|release|licen[sc]e|copying|copyright|conduct|authors",
    re.IGNORECASE,
)
# Shorter files only point elsewhere, and longer ones fit no artifact.
SIZE_BYTES = range(200, 1024 * 1024)


def documents() -> dict[str, str]:
    """Each text under `CRATE/PATH`, so that a label outlives an upgrade."""
    texts: dict[str, str] = {}
    for crate, folder in sorted(crates().items()):
        for file in sorted(markdown(folder)):
            text = file.read_text(encoding="utf-8", errors="replace")
            # Sister crates often ship the same README. The first name stands for them all.
            if text not in texts.values():
                texts[f"{crate}/{file.relative_to(folder).as_posix()}"] = text
    return texts


def crates() -> dict[str, Path]:
    """The folder of each dependency. Cargo lists versions in order, so the newest wins."""
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    output = subprocess.check_output(command, cwd=Path(__file__).parent)
    packages = json.loads(output)["packages"]
    return {it["name"]: Path(it["manifest_path"]).parent for it in packages if it["source"]}


def markdown(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*.md"):
        if not LEFT_OUT.search(file.name) and file.stat().st_size in SIZE_BYTES:
            yield file
