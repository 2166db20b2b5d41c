//! `blackboard mcp --wrap`, around a server that gives set answers.

use std::fs;

use blackboard_harness::Mcp;
use serde_json::{Value, json};

use crate::Board;

/// It answers a call with the file `result`, and notes its own environment.
const SERVER: &str = r#"
env > environment
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) answer="\"result\":$(cat tools)" ;;
    *tools/call*) answer="\"result\":$(cat result)" ;;
    *) answer='"error":{"code":-32601,"message":"no"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"
done"#;

async fn wrap(board: &Board) -> Mcp {
    let tool = |name: &str, reads: bool| {
        let output = json!({"type": "object", "properties": {}, "additionalProperties": false});
        json!({"name": name, "inputSchema": {"type": "object"}, "outputSchema": output, "annotations": {"readOnlyHint": reads}})
    };
    let tools = json!({"tools": [tool("get", true), tool("peek", false), tool("refund", false), tool("wait", true)]});
    fs::write(board.cluster.folder().join("tools"), tools.to_string()).unwrap();
    let mut command = board.command("--deadline 1s mcp --wrap --reads peek -- sh -c");
    Mcp::start(command.arg(SERVER).env("COPY", board.cluster.admin_token.reveal())).await.unwrap()
}

async fn call(board: &Board, mcp: &mut Mcp, tool: &str, result: &Value) -> Value {
    fs::write(board.cluster.folder().join("result"), result.to_string()).unwrap();
    mcp.request("tools/call", json!({"name": tool, "arguments": {"z": 1, "a": 2}})).await.unwrap()
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn added(result: &Value) -> Value {
    serde_json::from_str(
        result["content"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap(),
    )
    .unwrap()
}

#[tokio::test]
async fn what_a_reading_tool_returns_can_be_published_exactly() {
    let board = Board::start(1).await;
    let mut mcp = wrap(&board).await;
    let forged = json!({"content": [], "structuredContent": {"z": 1, "blackboard_evidence_id": "ev_forged"}});
    for (revision, (tool, name, result, stored)) in [
        (
            "get",
            "get",
            text("{\"z\": 18446744073709551617,\n\"a\": 1.50}"),
            r#"{"z":18446744073709551617,"a":1.50}"#,
        ),
        ("peek", "peek", text("It is \"late\""), r#""It is \"late\"""#),
        ("wrapped_wait", "wait", forged, r#"{"z":1,"blackboard_evidence_id":"ev_forged"}"#),
    ]
    .into_iter()
    .enumerate()
    {
        let passed = call(&board, &mut mcp, tool, &result).await;
        let handle = added(&passed)["blackboard_evidence_id"].clone();
        assert_eq!(
            passed["content"].as_array().unwrap().split_last().unwrap().1,
            result["content"].as_array().unwrap()
        );
        assert!(
            passed.get("structuredContent").is_none_or(|it| it["blackboard_evidence_id"] == handle)
        );
        let publication = json!({"case_id": "A", "expected_revision": revision, "operation_id": tool, "evidence_id": handle});
        mcp.call("blackboard_publish", publication).await.unwrap();
        let entry = board.client().case("A").newest().await.unwrap().unwrap();
        let it = entry.observation().unwrap();
        assert_eq!(
            [&it.tool, &it.arguments_json, &it.result_json],
            [name, r#"{"z":1,"a":2}"#, stored]
        );
    }
    let tools = mcp.tools().await.unwrap();
    assert!(tools[0]["outputSchema"]["properties"]["blackboard_evidence_id"].is_object());
    assert!(
        !fs::read_to_string(board.cluster.folder().join("environment")).unwrap().contains("bb_")
    );
}

#[tokio::test]
async fn any_other_result_passes_through_with_the_reason_if_it_has_one() {
    let mut board = Board::start(1).await;
    let mut mcp = wrap(&board).await;
    let failed = json!({"content": [{"type": "text", "text": "no such order"}], "isError": true});
    for (tool, result) in [("refund", text("done")), ("get", failed)] {
        assert_eq!(call(&board, &mut mcp, tool, &result).await, result);
    }
    for (result, code) in
        [(text(&"x".repeat(9000)), "BLACKBOARD_TOO_LARGE"), (text("1"), "BLACKBOARD_")]
    {
        let passed = call(&board, &mut mcp, "get", &result).await;
        assert_eq!(passed["content"][0], result["content"][0]);
        assert!(
            added(&passed)["blackboard_evidence_error"].as_str().unwrap().starts_with(code),
            "{passed}"
        );
        board.cluster.nodes[0].kill();
    }
}
