"""Everything that an agent may do, in the blocking form, which is written from the other."""

import math
import pickle
from datetime import datetime, timedelta
from itertools import islice
from typing import get_args

import pytest
from pydantic import BaseModel

import blackboard_client as bb
from blackboard_client import changes, interest, models


class Order(BaseModel):
    id: int
    status: str


def test_payloads_come_back_as_they_were_sent(case):
    result = {"z": 2**64 - 1, "7": [1.5, None], "a": "Crème 東京"}
    case.publish("get", result, {"id": 1}, expected_revision=0)
    case.publish("get", Order(id=1, status="late"), expected_revision=1)
    first, second = (it.observation for it in case.entries())
    assert (list(first.result.items()), first.arguments) == (list(result.items()), {"id": 1})
    assert Order.model_validate(second.result).status == "late"


def test_a_write_is_recorded_once_and_a_stale_one_says_what_it_missed(case):
    first = case.publish("get", 1, expected_revision=0, operation_id="one")
    assert case.publish("get", 1, expected_revision=0, operation_id="one") == first
    with pytest.raises(bb.OperationConflictError):
        case.publish("get", 2, expected_revision=1, operation_id="one")
    with pytest.raises(bb.StaleError) as raised:
        case.publish("get", 2, expected_revision=0, operation_id="two")
    # As it would cross from a worker process.
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.current_revision, error.operation_id) == (1, "two")
    assert error.missed.entries[0].observation.result == 1


def test_each_code_has_its_own_class():
    classes = bb.BlackboardError.__subclasses__()
    assert sorted(it.code for it in classes) == sorted(get_args(models.Code))
    assert all(getattr(bb, it.__name__) is it for it in classes)


def test_listings_go_through_every_page(client, case, name):
    for revision in range(45):
        case.publish("get", revision, expected_revision=revision)
    assert case.read().next_after_revision == 20
    assert [it.revision for it in case.entries(3)] == list(range(4, 46))
    assert case.newest().revision == 45
    for start in range(0, 1200, 100):
        case.write(*(changes.put(f"f/{start + it:04}", "", overwrite=True) for it in range(100)))
    assert [it.artifact.path for it in case.artifacts("f/")] == [f"f/{it:04}" for it in range(1200)]
    assert [it.case_id for it in client.cases(name)] == [name]


def test_artifacts_forks_and_merges(case, name):
    notes = case.artifact("notes.md")
    assert notes.find() is None
    first = notes.write("one\n\ntwo\n", expected_version=0).revision
    with pytest.raises(bb.ConflictError) as raised:
        notes.write("other", expected_version=0)
    assert raised.value.conflicts[0].current_version == first
    case.checkpoint("start")
    fork = case.fork(f"{name}/try")
    fork.artifact("notes.md").patch(changes.edit("replace", search="two", text="2"))
    notes.update(lambda it: it.text.replace("one", "1"))
    assert case.plan_merge(fork.id).conflicts == []
    case.merge(fork.id)
    assert notes.read().text == "1\n\n2\n"
    assert case.at("start").artifact("notes.md").read().text == "one\n\ntwo\n"
    assert "-one\n+1" in notes.diff(first)
    assert len(list(notes.history())) == 3
    assert fork.describe().origin.parent_id == name

    for content in [b"\xff\x00", b"plain", b""]:
        case.artifact("raw").write(content, overwrite=True)
        assert case.artifact("raw").read().content == content
    case.artifact("order").write(Order(id=1, status="late"), overwrite=True)
    assert case.artifact("order").read().json() == {"id": 1, "status": "late"}
    case.artifact("order").delete(overwrite=True)
    with pytest.raises(bb.NotFoundError):
        case.artifact("order").read()


def test_plans_findings_and_search(client, name):
    client = client.in_conversation("chat")
    case = client.case(name)
    case.open("Find the walrus", metadata={"by": "me"})
    case.set_status("looking")
    assert (case.describe().opening.metadata, case.describe().status) == ({"by": "me"}, "looking")
    case.set_plan("In two steps", ["look", changes.step("tell", requires=["finding:zoo"])])
    case.mark_done(0, "looked")
    assert case.get_plan().next_index == 1
    version = case.artifact("map").write("north", expected_version=0).revision
    cited = [changes.reference("artifact", version)]
    found = case.add_finding("zoo", "A narwhal", severity="high", references=cited).revision
    case.move_finding(found, "resolved", "seen")
    assert case.finding(found).state == "resolved"
    assert [it.finding_id for it in case.findings(severities=["high"])] == [found]
    assert [it.finding.title for it in client.findings(name, topic="zoo")] == ["A narwhal"]
    since = datetime.now() - timedelta(hours=1)
    assert client.search("narwhal", case_id=name, since=since).hits[0].item.revision == found
    assert case.connections(version).incoming[0].item.title == "A narwhal"
    assert client.activity(name).entries[0].revision == found + 1
    assert "Find the walrus" in case.brief()
    assert client.identify().token.name == name
    assert name in [it.name for it in client.agents()]


def test_mail_and_a_cursor_that_the_cluster_keeps(cluster, client, case, name):
    other = bb.Client(cluster.url, cluster.token(f"{name}-2"))
    follower = other.follower("main")
    follower.follow(interest(name, kinds=["artifact"]))
    assert follower.wait(0) is None
    ask = case.write(
        changes.put("a", "", overwrite=True), changes.send(f"{name}-2", "?", kind="ask")
    )
    news = follower.wait()
    assert ([it.revision for it in news.entries], news) == ([1], follower.wait())
    follower.acknowledge(news)
    assert follower.wait(0) is None
    follower.forget()

    assert case.wait_for_reply(ask.revision, timeout=0) is None
    other.case(name).reply(ask.revision, "yes")
    assert case.wait_for_reply(ask.revision).message.message.text == "yes"
    assert other.check_in().unread_mail == 1
    other.mark_read(*other.inbox())
    assert (other.inbox(), len(list(other.all_mail()))) == ([], 1)
    assert case.message(ask.revision).read_at_ms


def test_a_subscription_resumes_from_its_cursor(client, case, name):
    for path in "abcd":
        case.artifact(path).write("", overwrite=True)
    entries = case.subscribe()
    assert [it.revision for it in islice(entries, 2)] == [1, 2]
    cursor = models.Cursor.model_validate_json(entries.cursor.model_dump_json())
    assert next(client.resume(cursor)).revision == 3
    assert next(case.artifact("d").subscribe()).revision == 4
    assert next(client.subscribe(name)).revision == 1


WRONG = {
    "expected_revision": lambda it: it.publish("t", 1, expected_revision=-1),
    "result": lambda it: it.publish("t", object(), expected_revision=0),
    "result: JSON has no NaN": lambda it: it.publish("t", math.nan, expected_revision=0),
    "token": lambda it: it.under(5),
    "tool": lambda it: it.publish(7, 1, expected_revision=0),
    "after_revision": lambda it: it.read("3"),
    "expected_version": lambda it: it.artifact("a").write("no guard"),
    "content": lambda it: it.artifact("a").write(object(), overwrite=True),
    "severity": lambda it: it.add_finding("t", "t", severity="grave"),
    "priority": lambda it: it.create_task("t", priority=9),
    "depends_on": lambda it: it.create_task("t", depends_on=3),
    "capabilities": lambda it: it.claim(capabilities="one"),
    "wait": lambda it: it.claim(wait="1s"),
    "tasks": lambda it: it.set_plan("why", "one"),
    "kinds": lambda it: it.subscribe(kinds=["thing"]),
    "changes": lambda it: it.write("text"),
    "operation_id": lambda it: it.write(changes.set_status("a"), operation_id=1),
}


@pytest.mark.parametrize("argument", WRONG)
def test_a_wrong_argument_is_named_and_nothing_is_written(case, argument):
    with pytest.raises(bb.InvalidError, match=argument):
        WRONG[argument](case)
    assert case.newest() is None


def test_a_token_is_in_no_error(cluster, token):
    for url, secret, kind in [
        (cluster.url, token[:-4] + "0000", bb.UnauthenticatedError),
        (cluster.url, token + " ?", bb.BlackboardError),
    ]:
        with pytest.raises(kind) as raised:
            bb.Client(url, secret).identify()
        assert token[8:-4] not in repr(raised.value)
