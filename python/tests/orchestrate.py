"""One process of a blackboard-core run with a scripted model: `orchestrate.py BACK_END COMMAND`."""

import asyncio
import json
import os
import re
import signal
import sys

from blackboard import Artifact, Blackboard, Orchestrator, Worker, WorkerOutput
from blackboard.persistence import SQLitePersistence

from blackboard_client.core import ClusterPersistence

CHAPTERS = 5


class Model:
    def generate(self, prompt):
        if f"chapter {CHAPTERS} " in prompt:
            return json.dumps({"action": "done", "reasoning": "it is written"})
        return json.dumps({"action": "call", "worker": "Writer", "instructions": "go on"})


class Writer(Worker):
    name = "Writer"
    description = "Writes the next chapter"

    def __init__(self, style, dies_at=None):
        self.style, self.dies_at = style, dies_at

    async def run(self, state, inputs=None):
        number = len(state.artifacts) + 1
        if number == self.dies_at:
            os.kill(os.getpid(), signal.SIGKILL)
        content = f"chapter {number} {self.style} " + "é" * 200_000
        return WorkerOutput(artifact=Artifact(type="text", content=content, creator=self.name))


async def describe(store, session_id):
    state = await store.load(session_id)
    return {
        "chapters": [
            re.sub("é+", lambda it: str(len(it[0])), it.content) for it in state.artifacts
        ],
        "standing": [state.status.value, state.version, state.step_count, len(state.feedback)],
        "checkpoints": await store.list_checkpoints(session_id),
        "events": [
            [it["event_type"], it["step_index"], it["source"]]
            for it in await store.get_events(session_id, limit=1000)
        ],
        "forks": await store.list_sessions(session_id),
    }


async def main(back_end, command):
    store = ClusterPersistence() if back_end == "cluster" else SQLitePersistence(back_end)
    async with store:
        orchestrator = Orchestrator(Model(), [Writer(command, 3 if command == "start" else None)])
        orchestrator.set_persistence(store)
        zombies = await store.find_zombie_sessions(0)
        if command == "start":
            state = Blackboard(goal="A book", metadata={"session_id": "book"})
        elif command == "resume":
            state = await Orchestrator.recover_session(store, "book", Model(), [])
            state.update_status(type(state.status).PLANNING)
        else:
            state = await store.load(await orchestrator.fork_session("book", 1, "early"))
        await orchestrator.run(state=state)
        sessions = {it: await describe(store, it) for it in await store.list_sessions()}
        print(json.dumps({"zombies": zombies, "order": list(sessions), **sessions}))


asyncio.run(main(*sys.argv[1:]))
