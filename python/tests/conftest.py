"""Real clusters, from `blackboard-node local`. `make test` builds and installs the wheel first."""

import asyncio
import inspect
import json
import os
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from blackboard_client import AsyncClient, Client

ROOT = Path(__file__).parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
PATIENCE = 30
PORT = int(os.environ.get("PORT", "7864"))
# Else importing the SDK fetches a price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return found


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        text = (folder / "profile.env").read_text()
        self.profile = dict(it.split("=", 1) for it in shlex.split(text))
        self.url = self.profile["BLACKBOARD_URL"]

    def environment(self, **more):
        return {**os.environ, **self.profile, **more}

    def command(self, *arguments):
        line = [TARGET / "debug/blackboard", *arguments]
        return subprocess.check_output(line, env=self.environment(), text=True).strip()

    def token(self, name, *flags, application="default"):
        return self.command("token", name, "--application", application, *flags)

    def pids(self):
        return [int(it.read_text()) for it in sorted(self.folder.glob("node*/pid"))]

    def leader(self):
        """Its index, once every node serves."""

        def look():
            try:
                nodes = json.loads(self.command("status", "--json"))["members"]
            except subprocess.CalledProcessError:
                return None
            return [
                at
                for at, it in enumerate(sorted(nodes, key=lambda it: it["name"]))
                if it["role"] == "leader"
            ]

        return eventually(look)[0]


@contextmanager
def running(folder, port):
    line = [TARGET / "debug/blackboard-node", "local", "--nodes=3", f"--port={port}"]
    with subprocess.Popen([*line, "--data", folder]) as nodes:
        try:
            eventually((folder / "profile.env").exists)
            yield Cluster(folder)
        finally:
            nodes.terminate()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster"), PORT) as it:
        yield it


@pytest.fixture
def own_cluster(tmp_path):
    """For a test that harms it, or needs it empty."""
    with running(tmp_path / "cluster", PORT + 200) as it:
        yield it


@pytest.fixture
def name():
    """Of a case, and of the agent, so that tests share no mail."""
    return "a" + uuid4().hex[:12]


@pytest.fixture
def token(cluster, name):
    return cluster.token(name)


@pytest.fixture
def client(cluster, token):
    return Client(cluster.url, token, deadline=PATIENCE)


@pytest.fixture
def aclient(cluster, token):
    return AsyncClient(cluster.url, token, deadline=PATIENCE)


@pytest.fixture
def case(client, name):
    return client.case(name)


def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        given = {it: pyfuncitem.funcargs[it] for it in inspect.signature(test).parameters}
        asyncio.run(asyncio.wait_for(test(**given), 4 * PATIENCE))
        return True
