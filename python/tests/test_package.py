"""Installing it, its types, and its manual."""

import ast
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from conftest import PATIENCE, ROOT, TARGET

CARE = "customer-care"


def wheel():
    [file] = (TARGET / "wheels/dev").glob("*-abi3-*.whl")
    return str(file)


def git_url():
    """It sees committed files only."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    return f"git+{ROOT.as_uri()}#subdirectory=python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_fresh_install_hands_a_case_over_across_the_leaders_death(source, own_cluster, tmp_path):
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    build = {"CARGO_TARGET_DIR": str(TARGET), "MATURIN_PEP517_ARGS": "--profile dev"}
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", source()]
    subprocess.run(install, env=os.environ | build, check=True)

    own_cluster.command("deploy", ROOT / "examples" / CARE)
    leader = own_cluster.pids()[own_cluster.leader()]
    environment = own_cluster.environment(
        RESEARCHER=own_cluster.token("researcher", application=CARE),
        WRITER=own_cluster.token("writer", application=CARE),
        BLACKBOARD_HOST_TOKEN=own_cluster.token("host", "--host", application=CARE),
        LEADER=str(leader),
    )
    line = [python, "-I", Path(__file__).with_name("handoff.py")]
    output = subprocess.check_output(line, env=environment, cwd=tmp_path, timeout=2 * PATIENCE)
    assert output == b"Revision 2 says that it is late.\n"
    with pytest.raises(ProcessLookupError):
        os.kill(leader, 0)


def test_the_stubs_are_true_of_the_native_module(tmp_path):
    line = [sys.executable, "-m", "mypy.stubtest", "blackboard_client._native"]
    subprocess.run(line, cwd=tmp_path, check=True)


def test_the_blocking_form_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "python/write_blocking.py", tmp_path], check=True)

    def statements(file):
        # ruff sorts the imported names.
        body = ast.parse(file.read_text()).body
        return [ast.dump(it) for it in body if not isinstance(it, ast.ImportFrom)]

    files = list(tmp_path.glob("*.py"))
    assert len(files) > 5
    for file in files:
        assert statements(file) == statements(
            ROOT / "python/blackboard_client/blocking" / file.name
        )


def test_the_examples_in_the_manual_print_what_it_says(own_cluster, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    script = "\n".join(blocks)
    (tmp_path / "manual.py").write_text(script)
    environment = own_cluster.environment(
        BLACKBOARD_HOST_TOKEN=own_cluster.token("host", "--host"),
    )
    line = [sys.executable, tmp_path / "manual.py"]
    output = subprocess.check_output(line, env=environment, text=True, timeout=2 * PATIENCE)
    assert output.splitlines() == re.findall(r"print\(.*\)  # (.*)", script) != []
