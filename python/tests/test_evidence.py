import pytest

import blackboard_client as bb


@pytest.fixture
def host(cluster):
    return cluster.token("host", "--host")


def test_a_tools_result_is_captured_without_what_is_left_out(cluster, client, host, name):
    recorder = bb.Client(cluster.url, host).recorder(name, "chat")

    @recorder.tool(leave_out=["key"])
    def look_up(order, key, size=1):
        return {"order": order, "text": "x" * size}

    captured = look_up("A1", key="secret")
    with pytest.raises(bb.EvidenceUnknownError):
        client.bind("other").case(name).publish_evidence(captured.evidence_id, expected_revision=0)
    case = client.bind("chat").case(name)
    case.publish_evidence(captured.for_model()["blackboard_evidence_id"], expected_revision=0)
    seen = case.newest().observation
    assert (seen.tool, seen.arguments, seen.result) == ("look_up", {"order": "A1"}, captured.result)

    large = look_up("A1", "secret", 10_000)
    assert len(large.result["text"]) == 10_000 and large.evidence_id is None
    assert isinstance(large.error, bb.TooLargeError)


async def test_a_coroutine_needs_the_asyncio_client(cluster, host, name):
    async def look_up():
        raise KeyError("the tool's own")

    with pytest.raises(bb.InvalidError, match="AsyncClient"):
        bb.Client(cluster.url, host).recorder(name, "chat").tool()(look_up)
    with pytest.raises(KeyError):
        await bb.AsyncClient(cluster.url, host).recorder(name, "chat").tool()(look_up)()


def test_capturing_uses_up_no_iterator(cluster, host, name):
    tool = bb.Client(cluster.url, host).recorder(name, "chat").tool("tool")
    total = tool(lambda lists: sum(lists[0]))([iter([1, 2, 3])])
    assert (total.result, total.evidence_id) == (6, None)
    numbers = tool(lambda: {"all": iter([1, 2])})()
    assert list(numbers.result["all"]) == [1, 2] and "result" in str(numbers.error)
