"""Writes `blackboard_client/blocking` from `blackboard_client/aio`. Run `ruff format` afterwards."""

import sys
from pathlib import Path

import unasync

PACKAGE = Path(__file__).parent / "blackboard_client"
NOTICE = "# Written from ../aio by write_blocking.py. Do not edit.\n"


def write(folder: Path) -> None:
    sources = [it for it in (PACKAGE / "aio").glob("*.py") if it.name != "_waiting.py"]
    rule = unasync.Rule(str(PACKAGE / "aio"), str(folder))
    unasync.unasync_files([str(it) for it in sources], [rule])
    for file in (folder / it.name for it in sources):
        file.write_text(NOTICE + file.read_text())


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else PACKAGE / "blocking")
