"""Ctrl-C, cancellation, threads and forks."""

import asyncio
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest
from conftest import PATIENCE, eventually

# A shell starts a background job with Ctrl-C ignored.
PRELUDE = """
import asyncio, os, signal
from blackboard_client import *
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def waits(client, name):
    return any((it.name, it.presence) == (name, "waiting") for it in client.agents())


def python(cluster, token, script):
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + script],
        env=cluster.environment(BLACKBOARD_TOKEN=token),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize(
    "script",
    [
        "next(Client().case('silent').subscribe())",
        "Client().case('silent').claim(wait=600)",
        "asyncio.run(AsyncClient().follower().wait())",
    ],
)
def test_ctrl_c_ends_a_wait(cluster, client, token, name, script):
    with python(cluster, token, script) as child:
        try:
            eventually(lambda: waits(client, name))
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=PATIENCE)[0].endswith("KeyboardInterrupt\n")
        finally:
            child.kill()


def test_other_threads_run_while_one_waits(client, case, name):
    with ThreadPoolExecutor() as pool:
        entry = pool.submit(next, case.subscribe())
        eventually(lambda: waits(client, name))
        case.set_status("here")
        assert entry.result(PATIENCE).status == "here"


async def test_cancelled_waits_lose_no_entry(aclient, name):
    case, seen = aclient.case(name), []
    entries = case.subscribe()

    async def write():
        for number in range(200):
            await case.set_status(str(number))

    writing, cancelled = asyncio.create_task(write()), 0
    while len(seen) < 200:
        step = asyncio.ensure_future(anext(entries))
        await asyncio.sleep(0.0005 * (cancelled % 4))
        if step.cancel():
            cancelled += 1
        else:
            seen.append(step.result().revision)
    await writing
    assert seen == list(range(1, 201)) and cancelled > 0


async def test_a_cancelled_holder_gives_its_task_back(aclient, name):
    case, has_begun = aclient.case(name), asyncio.Event()

    async def work():
        async with await case.claim(wait=PATIENCE):
            has_begun.set()
            await asyncio.sleep(600)

    worker = asyncio.create_task(work())
    task = (await case.create_task("long")).revision
    await has_begun.wait()
    worker.cancel()
    await asyncio.gather(worker, return_exceptions=True)
    task = await case.task(task)
    assert (task.state, task.attempts) == ("pending", 0)


def test_one_client_serves_many_event_loops(aclient, name):
    async def append(number):
        case = aclient.case(name)
        return await asyncio.gather(*(case.set_status(f"{number} {it}") for it in range(50)))

    with ThreadPoolExecutor(4) as pool:
        receipts = chain(*pool.map(lambda it: asyncio.run(append(it)), range(8)))
    assert sorted(it.revision for it in receipts) == list(range(1, 401))


def test_a_forked_child_is_told_to_make_its_own_client(cluster, token, name):
    script = f"""
old = Client().case({name!r})
old.set_status("parent")
if os.fork() == 0:
    try:
        old.set_status("never")
    except RuntimeError as error:
        print(error, flush=True)
    Client().case(old.id).set_status("child")
    os._exit(0)
os.wait()
print([it.status for it in old.entries()])
"""
    output = python(cluster, token, script).communicate(timeout=PATIENCE)[0]
    assert output.endswith("make a new one here\n['parent', 'child']\n")
