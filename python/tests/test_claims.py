import time

import pytest
from conftest import eventually

import blackboard_client as bb
from blackboard_client import changes


def test_a_claim_outlives_its_lease_while_python_is_busy(case):
    task = case.create_task("slow").revision
    with case.claim(lease=2) as claim:
        end = time.monotonic() + 5
        while time.monotonic() < end:
            pass
        claim.complete("done", changes.put("out", "1", expected_version=0))
    done = case.task(task)
    assert (done.state, done.attempts, done.result.artifact_versions) == ("completed", 1, [3])
    assert case.claim() is None


@pytest.mark.parametrize(
    "error, attempts", [(KeyError("secret"), 1), (SystemExit(1), 1), (KeyboardInterrupt(), 0)]
)
def test_an_exception_fails_the_attempt_and_an_interruption_costs_none(case, error, attempts):
    task = case.create_task("risky").revision
    with pytest.raises(type(error)), case.claim():
        raise error
    task = case.task(task)
    assert (task.state, task.attempts) == ("pending", attempts)
    assert "secret" not in task.notes[-1].text


def test_a_former_holder_learns_of_it_and_is_fenced(case):
    task = case.create_task("taken").revision
    with case.claim(task, lease=2) as claim:
        claim.start()
        assert [it.task_id for it in case.tasks(states=["working"])] == [task]
        case.update_task(task, "revoke")
        assert claim.lost() and claim.is_lost
        with pytest.raises(bb.ClaimLostError):
            case.under(claim.token).set_status("mine")
        with pytest.raises(bb.ClaimLostError):
            claim.complete("done")


def test_a_detached_claim_is_for_whoever_has_its_token_and_lapses_otherwise(client, case):
    first, second = (case.create_task(it).revision for it in "ab")
    with case.claim(first) as claim:
        holding = client.holding(claim.detach())
    holding.renew()
    holding.complete("by another process")
    kept = case.claim(second, lease=1)
    kept.detach()
    eventually(lambda: case.task(second).state == "pending")
    assert case.task(second).notes[-1].action == "lapse"
