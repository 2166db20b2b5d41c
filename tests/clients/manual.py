"""Runs a page's examples in order, in one shell, against a new node: `manual.py PAGE`.

In an `sh` block each command must succeed. In a `console` block it must print the lines below it,
where `…` stands for any text. A comment above a block says what to run `first`, or why the block is
`not run`. The examples in Python and Rust have tests of their own.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"(?:<!-- (first|not run):(.*?)-->\s*)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE
)
#: A command, which may go on in indented lines after a comma or a bracket, and its output.
EXCHANGE = re.compile(r"^\$ (.*(?:(?<=[,\[])\n {4}.*)*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z|\b1\d{9}\b")
#: A command that runs until it is stopped passes if it is still running after a while.
PRELUDE = r"""
set -o pipefail
lasting() { timeout --foreground 3 "$@" < <(sleep 4 2>&-) || [ $? = 124 ]; }
blackboard() {
  case "$*" in
    *--once*) command blackboard "$@" ;;
    watch* | sync* | console* | mcp* | work* | "message ask"*) lasting blackboard "$@" ;;
    *) command blackboard "$@" ;;
  esac
}
blackboard-node() { lasting blackboard-node "$@"; }
"""


def steps(text):
    """Each command, and what it must print, or None if it must just succeed."""
    for note, detail, language, body in BLOCK.findall(text):
        if note == "not run":
            continue
        if note:
            yield detail, None
        body = body.replace("\\\n", "")
        if language == "sh":
            yield from ((it, None) for it in body.splitlines() if it and it[0] != "#")
        elif language == "console":
            yield from EXCHANGE.findall(body)
        elif language == "yaml":
            file = "application/" + re.match(r"# ([\w./]+)", body)[1]
            yield f"mkdir -p $(dirname {file}); cat >{file} <<'END'\n{body}END", None
        else:
            assert language in ("python", "rust", "text"), f"nothing runs this:\n{body}"


def main(page):
    address = os.environ["BLACKBOARD_URL"].removeprefix("http://")
    text = (ROOT / page).read_text().replace("127.0.0.1:7464", address)
    Path("examples").symlink_to(ROOT / "examples")
    listed = list(steps(text))
    script = "".join(f"{{ {it}\n}} 2>&1; printf '\\0%s\\0' $?\n" for it, _ in listed)
    printed = subprocess.check_output(["bash", "-c", PRELUDE + script], text=True).split("\0")
    for (command, expected), output, status in zip(
        listed, printed[:-1:2], printed[1::2], strict=True
    ):
        parts = TIME.sub("…", (expected or "…").strip()).split("…")
        fits = re.fullmatch(".*".join(map(re.escape, parts)), output.strip(), re.DOTALL)
        assert fits and (expected or status == "0"), f"{page}: {command}\n{output}"
    print(len(listed))


main(sys.argv[1])
