//! `/v1/…`.

use std::fs;

use blackboard_client::{Expect, Observation};
use blackboard_harness::{Http, Plan, eventually};
use serde_json::json;

use crate::Board;

fn write(fields: &str) -> String {
    format!(r#"{{"case_id": "A", "operation_id": "x", {fields}}}"#)
}

#[tokio::test]
async fn payloads_and_bytes_come_back_as_they_were_sent() {
    let board = Board::start(1).await;
    let http = board.http(0);
    let result = r#"{"z":18446744073709551617,"a":[1.50,"é\n"],"n":null}"#;
    let changes = format!(
        r#""expected_revision": 0, "changes": [{{"publish": {{"tool": "t", "result": {}}}}},
        {{"put": {{"path": "t", "content": "é", "expected_version": 0}}}},
        {{"put": {{"path": "b", "content_base64": "/wA=", "overwrite": true}}}}]"#,
        result.replace(',', ",\r\n ")
    );
    assert_eq!(
        http.post("/v1/write", format!("\u{feff}{}", write(&changes))).await.unwrap().json()["revision"],
        3
    );
    assert!(http.post("/v1/read", r#"{"case_id": "A"}"#).await.unwrap().text().contains(result));
    assert_eq!(
        board.client().case("A").read(0).await.unwrap().entries[0]
            .observation()
            .unwrap()
            .result_json,
        result
    );
    for (path, field, content, format) in
        [("t", "content", "é", "text"), ("b", "content_base64", "/wA=", "bytes")]
    {
        let read = http
            .post("/v1/read_artifact", json!({"case_id": "A", "path": path}).to_string())
            .await
            .unwrap()
            .json();
        assert_eq!(
            (&read[field], &read["entry"]["artifact"]["format"]),
            (&json!(content), &json!(format))
        );
    }
    let empty = http.post("/v1/read", r#"{"case_id": "none"}"#).await.unwrap().json();
    assert_eq!(empty, json!({"revision": 0, "entries": []}));
}

#[tokio::test]
async fn a_mistyped_guard_never_becomes_an_unguarded_write() {
    let board = Board::start(1).await;
    let (http, status) = (board.http(0), r#""changes": [{"set_status": "x"}]"#);
    for (fields, cause) in [
        (r#""expected_revison": 9"#, "no field \"expected_revison\""),
        (r#""expectedRevision": 9"#, "no field"),
        (r#""expected_revision": null"#, "expected_revision: invalid type: null"),
        (r#""expected_revision": "9""#, "expected_revision"),
        (r#""expected_revision": -1"#, "expected_revision"),
        (r#""expected_revision": 0.5"#, "expected_revision"),
        (r#""expected_revision": 9, "expected_revision": 0"#, "twice"),
        (r#""claim": null"#, "claim"),
        (r#""conversation": {"deploymnet": 9}"#, "conversation: there is no field"),
    ] {
        let reply = http.post("/v1/write", write(&format!("{fields}, {status}"))).await.unwrap();
        assert_eq!(
            (reply.status, &reply.json()["code"]),
            (400, &json!("BLACKBOARD_INVALID")),
            "{fields}"
        );
        assert!(reply.json()["message"].as_str().unwrap().contains(cause), "{}", reply.text());
    }
    for (path, body) in [
        ("/v1/write?expected_revision=9", write(status)),
        ("/v1/write", write(status) + r#"{"expected_revision": 9}"#),
        ("/v1/write", write(r#""changes": [{"set_status": "x", "checkpoint": {"name": "c"}}]"#)),
        (
            "/v1/write",
            write(r#""changes": [{"put": {"path": "a", "format": "txt", "overwrite": true}}]"#),
        ),
    ] {
        assert_eq!(http.post(path, body.clone()).await.unwrap().status, 400, "{body}");
    }
    assert_eq!(
        http.with("blackboard-deployment", "9")
            .post("/v1/write", write(status))
            .await
            .unwrap()
            .status,
        400
    );
    assert_eq!(board.client().case("A").read(0).await.unwrap().revision, 0);
}

#[tokio::test]
async fn each_refusal_has_its_status_and_an_error_in_json() {
    let mut board = Board::start(3).await;
    let (http, anonymous) = (board.http(0), Http::new(board.cluster.nodes[0].url()));
    board.client().case("erased").set_status("x").await.unwrap();
    board
        .cluster
        .administrator()
        .tenant("")
        .application("default")
        .erase_case("erased")
        .await
        .unwrap();
    let deep = format!(
        r#""expected_revision": 0, "changes": [{{"publish": {{"tool": "t", "result": {}{}}}}}]"#,
        "[".repeat(200_000),
        "]".repeat(200_000)
    );
    for (client, path, body, status, code) in [
        (&anonymous, "/v1/read", "{}".into(), 401, "UNAUTHENTICATED"),
        (&anonymous, "/mcp", "{}".into(), 401, "UNAUTHENTICATED"),
        (&http, "/v1/status", String::new(), 403, "DENIED"),
        (&http, "/v1/reed", String::new(), 404, "NOT_FOUND"),
        (&http, "/v1/subscribe", String::new(), 405, "INVALID"),
        (&http, "/v1/get_task", r#"{"case_id": "A", "task_id": 1}"#.into(), 404, "NOT_FOUND"),
        (
            &http,
            "/v1/write",
            write(r#""expected_revision": 5, "changes": [{"set_status": "x"}]"#),
            409,
            "STALE",
        ),
        (&http, "/v1/read", r#"{"case_id": "erased"}"#.into(), 410, "EXPIRED"),
        (&http, "/v1/write", write(&deep), 413, "TOO_LARGE"),
        (
            &http,
            "/v1/write",
            write(&format!(r#""changes": [{}{{}}]"#, "{},".repeat(50_000))),
            413,
            "TOO_LARGE",
        ),
        (&http, "/mcp", format!("[{}0]", "0,".repeat(50_000)), 413, "TOO_LARGE"),
        (&http, "/v1/write", " ".repeat((8 << 20) + 1), 413, "TOO_LARGE"),
    ] {
        let reply = client.post(path, body).await.unwrap();
        assert_eq!(
            (reply.status, &reply.json()["code"]),
            (status, &json!(format!("BLACKBOARD_{code}"))),
            "{path}"
        );
    }
    board.cluster.nodes[1..].iter_mut().for_each(|it| it.kill());
    let reply = http.post("/v1/read", r#"{"case_id": "A"}"#).await.unwrap();
    assert_eq!((reply.status, reply.headers.contains_key("retry-after")), (503, true));
}

#[tokio::test]
async fn a_page_of_another_origin_reaches_nothing_even_with_a_token() {
    let board = Board::start(1).await;
    let (http, own) = (board.http(0), board.cluster.nodes[0].url());
    let rebound = http.with("host", "evil.example:7464").with("origin", "http://evil.example:7464");
    let origins = ["https://evil.example", "null", "http://127.0.0.1:1", ""]
        .map(|it| http.with("origin", it));
    for page in origins.iter().chain(&[rebound, http.with("sec-fetch-site", "cross-site")]) {
        for (method, path) in [
            ("POST", "/v1/identify"),
            ("OPTIONS", "/v1/identify"),
            ("POST", "/mcp"),
            ("GET", "/v1/openapi.json"),
        ] {
            let reply = page.send(method, path, "").await.unwrap();
            assert_eq!(
                (reply.status, reply.headers.get("access-control-allow-origin")),
                (403, None),
                "{path}"
            );
        }
    }
    assert_eq!(http.with("origin", &own).post("/v1/identify", "").await.unwrap().status, 200);
}

#[tokio::test]
async fn events_resume_on_another_node_and_end_with_the_token() {
    let mut board = Board::start(3).await;
    let (case, path) =
        (board.client().case("jobs/1"), "/v1/subscribe?case_prefix=jobs/&kinds=artifact");
    let leader = board.cluster.leader().await.unwrap();
    let mut events = board.http(leader).events(path).await.unwrap();
    case.artifact("a").write(Expect::New, "1").await.unwrap();
    let (id, first) = events.next().await.unwrap();
    assert_eq!(first["artifact"]["path"], "a");

    board.cluster.nodes[leader].kill();
    assert!(events.next().await.is_err());
    case.publish(1, "skipped", Observation::new("t", &(), &1).unwrap()).await.unwrap();
    case.artifact("b").write(Expect::New, "2").await.unwrap();
    let other = board.http((leader + 1) % 3);
    let resumed = other.with("last-event-id", &id.unwrap());
    let mut events =
        eventually("a node to serve", || async { resumed.events(path).await.ok() }).await.unwrap();
    assert_eq!(events.next().await.unwrap().1["revision"], 3);

    let foreign =
        other.with("last-event-id", "1.00000000000000ff").send("GET", path, "").await.unwrap();
    assert_eq!(foreign.json()["code"], "BLACKBOARD_HISTORY_CHANGED");
    assert_eq!(other.send("GET", "/v1/subscribe?case_id=A&aftre=3", "").await.unwrap().status, 400);
    board.cluster.administrator().revoke_token(board.token.id()).await.unwrap();
    assert_eq!(events.next().await.unwrap().1["code"], "BLACKBOARD_UNAUTHENTICATED");
}

#[tokio::test]
async fn a_backup_and_a_restore_go_through_http() {
    let (board, empty) =
        (Board::start(1).await, Plan { nodes: 1, ..Plan::default() }.start().await.unwrap());
    board.main().set_status("kept").await.unwrap();
    // Both wait for a feature level, which a new cluster takes a moment to reach.
    let served = async |http: Http, path: &str, body: Vec<u8>| {
        let post =
            || async { http.post(path, body.clone()).await.ok().filter(|it| it.status != 503) };
        eventually(path, post).await.unwrap()
    };
    let backup =
        served(board.http(0).with_token(&board.cluster.admin_token), "/v1/back_up", Vec::new())
            .await
            .body;
    let file = board.cluster.folder().join("backup");
    fs::write(&file, &backup).unwrap();
    blackboard_client::verify_backup(&file).await.unwrap();

    let sha256 =
        String::from_iter(backup[backup.len() - 32..].iter().map(|it| format!("{it:02x}")));
    let operator = Http::new(empty.nodes[0].url()).with_token(&empty.admin_token);
    let restored = served(operator, &format!("/v1/restore?sha256={sha256}"), backup.into()).await;
    assert_eq!(restored.status, 200, "{}", restored.text());
    assert_eq!(empty.client(&board.token).case("main").describe().await.unwrap().status, "kept");
}
