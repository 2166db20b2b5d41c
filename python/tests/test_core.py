"""The blackboard-core SDK on a cluster, side by side with its own SQLite back end."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from blackboard import Artifact, Blackboard, Status
from blackboard.persistence import (
    PersistenceError,
    PersistenceLayer,
    SessionConflictError,
    SQLitePersistence,
)
from conftest import PATIENCE

from blackboard_client import AsyncClient
from blackboard_client.core import ClusterPersistence


@pytest.fixture
def store(aclient, name):
    return ClusterPersistence(aclient, prefix=f"{name}/")


def test_a_run_is_killed_resumed_through_another_node_and_forked(own_cluster, tmp_path):
    def story(back_end):
        outputs = []
        for command, url in zip(
            ["start", "resume", "fork"], own_cluster.url.split(","), strict=True
        ):
            line = [sys.executable, Path(__file__).with_name("orchestrate.py"), back_end, command]
            environment = own_cluster.environment(BLACKBOARD_URL=url)
            ended = subprocess.run(
                line, env=environment, check=False, capture_output=True, timeout=4 * PATIENCE
            )
            assert ended.returncode == (-signal.SIGKILL if command == "start" else 0), ended.stderr
            assert b"failed" not in ended.stderr
            outputs += [json.loads(it) for it in ended.stdout.splitlines()[-1:]]
        return outputs

    resumed, forked = ours = story("cluster")
    assert ours == story(str(tmp_path / "sessions.db"))

    def styles(session):
        return [it.split()[2] for it in session["chapters"]]

    assert resumed["zombies"] == ["book"]
    assert styles(resumed["book"]) == ["start"] * 2 + ["resume"] * 3
    assert styles(forked["book_fork_early"]) == ["start"] + ["fork"] * 4
    assert forked["book"]["forks"] == ["book_fork_early"]


async def outcomes(store):
    """What each call of the protocols gives, without times and random IDs."""
    seen = []

    async def note(call, shown=lambda it: it):
        try:
            seen.append(shown(await call))
        except PersistenceError as error:
            seen.append(type(error).__name__)

    def outline(state):
        return state.goal, state.version, [it.content for it in state.artifacts]

    def summaries(found):
        return [(it.id, it.parent_session_id, it.goal, it.status, it.version) for it in found]

    def events(found):
        return [{**it, "id": None, "timestamp": None} for it in found]

    async def look(session_id):
        await note(store.exists(session_id))
        await note(store.load(session_id), outline)
        await note(store.list_checkpoints(session_id))
        await note(store.load_state_at_step(session_id, 2), outline)
        await note(store.get_events(session_id), events)
        await note(store.get_events(session_id, "a/b", limit=1, offset=1), events)
        await note(store.list_sessions())
        await note(store.list_session_summaries(), summaries)

    async with store:
        for session_id in ["plain", "../ü \n" + "x" * 300, ""]:
            await look(session_id)
            await note(store.update_heartbeat(session_id))
            state = Blackboard(goal="first")
            await store.save(state, session_id)
            stale = await store.load(session_id)
            for content in ["small", "東" * 1_500_000, {"id": "nested"}]:
                state.add_artifact(Artifact(type="t", content=content, creator="c"))
                await store.save(state, session_id)
                await store.save_checkpoint(session_id, len(state.artifacts), state)
                await store.log_event(session_id, "a/b", {"content": content}, "me", 1)
                await store.log_event(session_id, "a")
            await note(store.save(stale, session_id))
            seen.append((stale.version, state.version))
            await look(session_id)
            await store.delete(session_id)
            await store.delete(session_id)
            await look(session_id)
            await store.save(Blackboard(goal="second"), session_id)
            await look(session_id)

        child = Blackboard(goal="child", status=Status.DONE)
        await store.save(child, "child", "plain")
        await asyncio.gather(store.save(child, "child"), store.save(child, "child"))
        await store.save_checkpoint("child", 10, child)
        await store.save_checkpoint("child", 2, child)
        await look("child")
        await note(store.delete_checkpoints("child"))
        await look("child")
        await note(store.list_sessions("plain"))
        await note(store.list_session_summaries(limit=0, offset=1), summaries)
        await store.update_heartbeat("plain")
        await asyncio.sleep(0.1)
        await note(store.find_zombie_sessions(0))
        await note(store.find_zombie_sessions(600))
    return seen


async def test_every_call_gives_what_it_gives_on_sqlite(store, tmp_path):
    ours = await outcomes(store)
    assert ours == await outcomes(SQLitePersistence(str(tmp_path / "sessions.db")))
    assert ours.count("SessionConflictError") == 3 and ours[-2][-1] == "plain"
    assert isinstance(store, PersistenceLayer)


async def test_of_racing_saves_one_wins(aclient, store, name):
    await store.save(Blackboard(goal="race"), "s")
    states = [await store.load("s") for _ in range(8)]
    for number, state in enumerate(states):
        state.metadata["by"] = number
    saves = (ClusterPersistence(aclient, prefix=f"{name}/").save(it, "s") for it in states)
    ends = await asyncio.gather(*saves, return_exceptions=True)
    assert sum(isinstance(it, SessionConflictError) for it in ends) == 7
    assert (await store.load("s")).metadata["by"] == ends.index(None)


async def test_a_save_that_was_cancelled_does_not_make_the_next_one_stale(store):
    state = Blackboard(goal="cancelled")
    for round in range(60):
        save = asyncio.create_task(store.save(state, "s"))
        await asyncio.sleep(round * 0.0002)
        save.cancel()
        await asyncio.gather(save, return_exceptions=True)
        await store.save(state, "s")
    assert (await store.load("s")).version == state.version


async def test_a_save_writes_only_what_is_new(aclient, store, name):
    state = Blackboard(goal="long")
    for _ in range(30):
        state.add_artifact(Artifact(type="t", content=os.urandom(25_000).hex(), creator="c"))
        await store.save(state, "s")
        await store.save_checkpoint("s", len(state.artifacts), state)
    written = sum([it.artifact.size async for it in aclient.case(f"{name}/s").entries()])
    assert written < 3 * len(state.model_dump_json())


async def test_a_wrong_token_raises_the_sdks_error(cluster, token):
    with pytest.raises(PersistenceError, match="token"):
        await ClusterPersistence(AsyncClient(cluster.url, token[:-4] + "0000")).initialize()
