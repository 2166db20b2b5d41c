"""A throwaway cluster of one node, and calls to it over HTTP."""

import json
import shlex
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

PORT = 8464
PATIENCE_SECONDS = 60
# A proxy from the environment has no business with loopback.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Cluster:
    profile: dict[str, str]

    def call(self, operation: str, body: dict[str, object], admin: bool = False) -> Any:
        token = self.profile["BLACKBOARD_ADMIN_TOKEN" if admin else "BLACKBOARD_TOKEN"]
        request = urllib.request.Request(
            f"{self.profile['BLACKBOARD_URL']}/v1/{operation}",
            json.dumps(body).encode(),
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        )
        try:
            with DIRECT.open(request, timeout=PATIENCE_SECONDS) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise SystemExit(f"{operation} failed: {error.read().decode()}") from error


@contextmanager
def start(binaries: Path, embeddings_url: str, model: str) -> Iterator[Cluster]:
    with TemporaryDirectory() as data:
        command = [str(binaries.resolve() / "blackboard-node"), "local", "--nodes=1"]
        command += [f"--data={data}", f"--port={PORT}"]
        command += [f"--embeddings-url={embeddings_url}", f"--embeddings-model={model}"]
        with subprocess.Popen(command) as node:
            try:
                yield Cluster(profile(Path(data, "profile.env"), node))
            finally:
                node.terminate()


def profile(file: Path, node: subprocess.Popen[bytes]) -> dict[str, str]:
    """The node writes this file once it is ready."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not file.exists():
        if node.poll() is not None or time.monotonic() > deadline:
            raise SystemExit("the node did not start")
        time.sleep(0.1)
    return dict(it.split("=", 1) for it in shlex.split(file.read_text()))
