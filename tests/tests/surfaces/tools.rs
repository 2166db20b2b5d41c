//! What the tools do for a model, beyond passing its calls on.

use std::time::Duration;

use blackboard_client::{
    Change, Expect, Grants, Limits, Manifest, Member, NewFinding, NewMessage, NewTask, Observation,
    TaskState, TryStreamExt,
};
use blackboard_harness::{Mcp, eventually};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Board;

const MOST_BYTES: usize = 36_000;

#[tokio::test]
async fn an_agent_sees_only_the_tools_of_its_grants_and_cannot_use_the_others() {
    let board = Board::start(1).await;
    let member = |name: &str, grants| Member {
        name: name.into(),
        grants: Some(grants),
        ..Member::default()
    };
    let members = vec![
        member("nobody", Grants::default()),
        member("worker", Grants { work: true, ..Grants::default() }),
    ];
    let application = board.cluster.administrator().tenant("").application("app");
    application.deploy(Manifest { members, ..Manifest::default() }).await.unwrap();
    for (name, own) in [("nobody", &[][..]), ("worker", &["task_claim", "task_update"])] {
        let mut mcp = board.stdio(&format!("--agent {name} --application app")).await;
        let names =
            Vec::from_iter(mcp.tools().await.unwrap().into_iter().map(|it| it["name"].clone()));
        assert_eq!(
            names,
            [&["brief", "wait", "entry_read"], own, &["agent_list", "message_send", "inbox"]]
                .concat()
        );
        assert_eq!(
            mcp.attempt("blackboard_read", json!({"case_id": "A"})).await.unwrap()["code"],
            "BLACKBOARD_DENIED"
        );
        assert!(
            mcp.call("wait", json!({"timeout_seconds": 0})).await.unwrap()["cursor"].is_string()
        );
        assert!(
            mcp.call("brief", json!({})).await.unwrap()["briefing"]
                .as_str()
                .unwrap()
                .contains(name)
        );
    }
}

#[tokio::test]
async fn a_local_agents_token_is_made_once_and_again_after_it_is_revoked() {
    let board = Board::start(1).await;
    let application = board.cluster.administrator().tenant("").application("default");
    let tokens = async || {
        let all: Vec<_> = application.tokens().try_collect().await.unwrap();
        Vec::from_iter(all.into_iter().filter(|it| it.name == "cat"))
    };
    futures::future::join_all((0..4).map(|_| board.stdio("--agent cat"))).await;
    assert_eq!(tokens().await.len(), 1);
    board.cluster.administrator().revoke_token(&tokens().await[0].token_id).await.unwrap();
    board.stdio("--agent cat").await.call("case_list", json!({})).await.unwrap();
    assert_eq!(tokens().await.len(), 2);
}

#[tokio::test]
async fn a_slip_is_forgiven_if_it_is_certain_and_never_loosens_a_guard() {
    let board = Board::start(1).await;
    let mut mcp = board.mcp(0);
    let sloppy = json!({"Path": "a", "expectedVersion": "0", "content": "1", "case-id": 1001, "delete": "False", "claim": null});
    assert_eq!(mcp.call("artifact_write", sloppy).await.unwrap()["revision"], 1);
    let sloppy = json!({"title": "t", "priority": 1.0, "requires": "get_order", "depends_on": "[]", "case_id": "1001"});
    mcp.call("task_create", sloppy).await.unwrap();
    assert_eq!(
        mcp.call("task_list", json!({"states": "PENDING", "case_id": "1001"})).await.unwrap()["tasks"]
            [0]["requires"],
        json!(["get_order"])
    );
    let edit = json!({"case_id": "1001", "path": "a", "action": "append", "text": "2"});
    for (tool, name, value) in [
        ("artifact_edit", "expected_verison", json!(9)),
        ("artifact_edit", "expected_version", json!("")),
        ("artifact_edit", "expected_version", json!("latest")),
        ("artifact_edit", "expected_version", json!(-1)),
        ("artifact_edit", "expected_version", json!(1.5)),
        ("artifact_edit", "expected_version", json!(true)),
        ("artifact_edit", "claim", json!("")),
        ("artifact_edit", "all", json!("maybe")),
        ("artifact_edit", "caseId", json!("other")),
        ("artifact_edit", "text", Value::Null),
        ("artifact_write", "expected_version", Value::Null),
        ("artifact_write", "overwrite", json!(true)),
    ] {
        let mut arguments = if tool == "artifact_edit" {
            edit.clone()
        } else {
            json!({"case_id": "1001", "path": "a", "content": ""})
        };
        arguments[name] = value;
        assert_eq!(
            mcp.attempt(tool, arguments).await.unwrap()["code"],
            "BLACKBOARD_INVALID",
            "{name}"
        );
    }
    let invented = json!({"case_id": "1001", "expected_revision": 2, "operation_id": "x", "evidence_id": "ev_1", "result": 1});
    assert_eq!(
        mcp.attempt("blackboard_publish", invented).await.unwrap()["code"],
        "BLACKBOARD_INVALID"
    );
    assert_eq!(board.client().case("1001").read(0).await.unwrap().revision, 2);
}

#[tokio::test]
async fn results_are_bounded_and_what_they_leave_out_can_be_fetched() {
    let board = Board::start(1).await;
    board
        .cluster
        .set_limits(Limits { observation_bytes: Some(1 << 20), ..Limits::default() })
        .await
        .unwrap();
    let (mut mcp, case, text) = (board.mcp(0), board.main(), "é\"\u{1}😀\n".repeat(20_000));
    for revision in 0..12 {
        let result = if revision == 0 { &text } else { &text[..4500] };
        case.publish(revision, revision.to_string(), Observation::new("t", &(), result).unwrap())
            .await
            .unwrap();
    }
    case.artifact("a").write(Expect::New, &*text).await.unwrap();
    case.write(
        (0..100).map(|_| NewTask { description: text[..9000].into(), .."task".into() }.into()),
    )
    .await
    .unwrap();
    let mut pages = async |tool, mut arguments: Value, next: &str| {
        let mut pages = Vec::new();
        loop {
            let page = mcp.call(tool, arguments.clone()).await.unwrap();
            assert!(
                page.to_string().len() < MOST_BYTES
                    && page["notice"].as_str().unwrap().contains("untrusted")
            );
            let hint = page["left_out"].as_str().and_then(|it| it.split_once(&format!(" {next} ")));
            let place = hint.map(|it| it.1.split('.').next().unwrap().to_owned());
            pages.push(page);
            let Some(place) = place else { return pages };
            arguments[next] = place.into();
        }
    };
    let joined = |pages: Vec<Value>, field: &str| {
        String::from_iter(pages.iter().map(|it| it[field].as_str().unwrap()))
    };
    let count = |pages: &[Value], field: &str| {
        pages.iter().filter_map(|it| it[field].as_array()).flatten().count()
    };

    let read = pages("blackboard_read", json!({"case_id": "main"}), "after_revision").await;
    assert_eq!((count(&read, "observations"), count(&read, "other_entries")), (12, 101));
    assert!(read[0]["observations"][0]["result"].as_str().unwrap().contains("[cut: "));
    let whole: Value = serde_json::from_str(&joined(
        pages("entry_read", json!({"revision": 1}), "offset").await,
        "json",
    ))
    .unwrap();
    assert!(whole["result"] == text);
    assert!(
        joined(pages("artifact_read", json!({"path": "a"}), "offset").await, "content") == text
    );
    assert_eq!(count(&pages("task_list", json!({}), "after").await, "tasks"), 100);

    let host = board
        .cluster
        .administrator()
        .tenant("")
        .application("default")
        .issue_host_token("h")
        .await
        .unwrap();
    let handle = board
        .cluster
        .client(&host)
        .recorder("ann", "chat")
        .capture(Observation::new("t", &(), &1).unwrap())
        .await
        .unwrap();
    let stale = json!({"case_id": "main", "expected_revision": 1, "operation_id": "x", "evidence_id": handle});
    let refusal = mcp.attempt("blackboard_publish", stale).await.unwrap();
    assert!(
        refusal.to_string().len() < MOST_BYTES
            && refusal["current_revision"] == 113
            && refusal["next"].is_string()
    );
    assert_eq!(
        refusal["missed"]["next_after_revision"],
        1 + count(&[refusal["missed"].clone()], "observations")
    );
}

#[tokio::test]
async fn each_listing_goes_on_after_its_last_row_without_gap_or_repeat() {
    let board = Board::start(1).await;
    let (mut mcp, case) = (board.mcp(0), board.main());
    for number in 0..300 {
        let name = format!("{number:03}{}", "x".repeat(100));
        board.client().case(&name).create_task("elsewhere").await.unwrap();
        let finding = NewFinding { topic: "t".into(), title: name.clone(), ..Default::default() };
        let write = case.artifact(&name).write(Expect::New, "").and(finding);
        write.and(Change::put("a", Expect::Anything, "")).and(NewTask::from(&*name)).await.unwrap();
    }
    for (tool, mut arguments, list, count) in [
        ("task_list", json!({}), "tasks", 300),
        ("case_list", json!({}), "cases", 301),
        ("finding_list", json!({"after": 0}), "findings", 300),
        ("finding_list", json!({"case_prefix": ""}), "findings", 300),
        ("artifact_list", json!({}), "artifacts", 301),
        ("artifact_list", json!({"path": "a"}), "artifacts", 300),
    ] {
        let mut rows = Vec::new();
        loop {
            let page = mcp.call(tool, arguments.clone()).await.unwrap();
            rows.extend(page[list].as_array().unwrap().iter().map(Value::to_string));
            let Some(hint) = page["left_out"].as_str() else { break };
            let place = hint.split_once(" after ").unwrap().1.trim_end_matches('.');
            arguments["after"] = serde_json::from_str(place).unwrap();
        }
        assert!(!arguments["after"].is_null() && rows.iter().all_unique(), "{tool}");
        assert_eq!(rows.len(), count, "{tool}");
    }
    let mistaken = mcp.attempt("finding_list", json!({"case_prefix": "", "after": 2})).await;
    assert_eq!(mistaken.unwrap()["code"], "BLACKBOARD_INVALID");
}

#[tokio::test]
async fn news_comes_until_its_cursor_is_given_back_and_each_result_counts_the_mail() {
    let board = Board::start(3).await;
    let bob = board.other("bob").await.case("main");
    assert_eq!(
        board.mcp(0).call("task_create", json!({"title": "own"})).await.unwrap()["unread_mail"],
        0
    );
    for _ in 0..30 {
        bob.send(NewMessage::note("ann", "x".repeat(3000)))
            .and(NewTask { description: "x".repeat(9000), .."t".into() })
            .await
            .unwrap();
    }
    assert_eq!(board.mcp(1).attempt("get_plan", json!({})).await.unwrap()["unread_mail"], 30);
    let first = board.mcp(1).call("wait", json!({})).await.unwrap();
    assert_eq!(first, board.mcp(2).call("wait", json!({})).await.unwrap());

    let (mut revisions, mut cursor) = (Vec::new(), Value::Null);
    for node in (0..3).cycle() {
        let news = board
            .mcp(node)
            .call("wait", json!({"cursor": cursor, "timeout_seconds": 0}))
            .await
            .unwrap();
        let items = ["entries", "mail"].iter().flat_map(|&it| news[it].as_array().unwrap());
        let new = Vec::from_iter(items.map(|it| it["revision"].as_u64().unwrap()));
        assert!(news.to_string().len() < MOST_BYTES);
        if new.is_empty() {
            break;
        }
        (revisions, cursor) = ([revisions, new].concat(), news["cursor"].clone());
    }
    revisions.sort();
    assert_eq!(revisions, Vec::from_iter(2..=61));
    let inbox = board.mcp(0).call("inbox", json!({"mark_read": [1, 2]})).await.unwrap();
    assert_eq!((&inbox["unread_mail"], &inbox["mail"][0]["sequence"]), (&json!(28), &json!(3)));
}

#[tokio::test]
async fn claims_live_while_their_conversation_does_and_no_longer() {
    let board = Board::start(3).await;
    let case = board.main();
    case.write(["stdio", "http", "bare", "dead"].map(|it| NewTask::from(it).into())).await.unwrap();
    let (mut stdio, mut bare, claim) =
        (board.stdio("").await, Mcp::over(&board.http(0)), json!({"lease_seconds": 3}));
    for mcp in [
        &mut stdio,
        &mut board.mcp(0),
        &mut bare,
        &mut Mcp::over(&board.http(0).with("blackboard-conversation", "dead")),
    ] {
        assert!(
            mcp.call("task_claim", claim.clone()).await.unwrap()["your_claims"]
                .as_array()
                .unwrap()
                .len()
                == 1
        );
    }
    let wait = json!({"timeout_seconds": 7, "topic": "none"});
    let busy = async {
        for node in (0..3).cycle().take(20) {
            board.mcp(node).call("case_list", json!({})).await.unwrap();
            sleep(Duration::from_millis(350)).await;
        }
    };
    tokio::join!(busy, bare.call("wait", wait)).1.unwrap();
    let state = async |task_id| case.task(task_id).await.unwrap().state();
    for task_id in 1..=3 {
        assert_eq!(state(task_id).await, TaskState::Claimed, "task {task_id}");
    }
    eventually("the silent one to lapse", || async {
        (state(4).await == TaskState::Pending).then_some(())
    })
    .await
    .unwrap();
    stdio.close().await.unwrap();
    assert_eq!((state(1).await, case.task(1).await.unwrap().attempts), (TaskState::Pending, 0));
}

#[tokio::test]
async fn a_claim_or_a_deployment_that_the_host_fixes_guards_every_write() {
    let board = Board::start(1).await;
    board.main().create_task("first").and(NewTask::from("second")).await.unwrap();
    let claim = async || board.main().claim().await.unwrap().unwrap();
    let (fixed, other) = (claim().await, claim().await);
    let mut mcp = board.stdio(&format!("--claim {}", fixed.token())).await;
    mcp.call("case_update", json!({"status": "busy"})).await.unwrap();
    fixed.release("").await.unwrap();
    for (arguments, code) in [
        (json!({"status": "late"}), "BLACKBOARD_CLAIM_LOST"),
        (json!({"status": "late", "claim": other.token().to_string()}), "BLACKBOARD_INVALID"),
    ] {
        assert_eq!(mcp.attempt("case_update", arguments).await.unwrap()["code"], code);
    }
    assert_eq!(mcp.attempt("task_claim", json!({})).await.unwrap()["code"], "BLACKBOARD_DENIED");
    let release = json!({"claim": other.token().to_string(), "action": "release"});
    assert_eq!(mcp.attempt("task_update", release).await.unwrap()["code"], "BLACKBOARD_INVALID");
    let mut bound = Mcp::over(&board.http(0).with("blackboard-deployment", "7"));
    assert_eq!(
        bound.attempt("case_update", json!({"status": "late"})).await.unwrap()["code"],
        "BLACKBOARD_BINDING_STALE"
    );
    assert_eq!(board.main().describe().await.unwrap().status, "busy");
}

#[tokio::test]
async fn a_completion_can_append_in_its_own_write() {
    let board = Board::start(1).await;
    let (mut mcp, case) = (board.mcp(0), board.main());
    case.artifact("log").write(Expect::New, "a").and(NewTask::from("note")).await.unwrap();
    let claim = mcp.call("task_claim", json!({})).await.unwrap()["claim"].clone();
    let mut update =
        json!({"claim": claim, "action": "complete", "text": "ok", "append_text": "b"});
    let refusal = mcp.attempt("task_update", update.clone()).await.unwrap();
    assert_eq!(refusal["code"], "BLACKBOARD_INVALID");
    update["append_path"] = "log".into();
    mcp.call("task_update", update.clone()).await.unwrap();
    assert_eq!(mcp.attempt("task_update", update).await.unwrap()["code"], "BLACKBOARD_CLAIM_LOST");
    assert_eq!(case.artifact("log").read().await.unwrap().content, b"ab");
}

#[tokio::test]
async fn an_ask_gets_its_reply_in_the_same_call() {
    let board = Board::start(1).await;
    let (mut ann, mut bob) = (board.mcp(0), board.stdio("--agent bob").await);
    let answer = async {
        let asked = bob.call("wait", json!({})).await.unwrap()["mail"][0]["message_id"].clone();
        bob.call("message_send", json!({"reply_to": asked, "text": "Yes"})).await.unwrap();
    };
    let ask = ann.call(
        "message_send",
        json!({"to": "bob", "text": "May I?", "ask": true, "wait_seconds": 40}),
    );
    assert_eq!(tokio::join!(ask, answer).0.unwrap()["reply"]["text"], "Yes");
}

#[tokio::test]
async fn a_new_default_case_is_followed_whatever_an_earlier_process_followed() {
    let board = Board::start(1).await;
    for case in ["A", "B", "main"] {
        let mut mcp = board.stdio(&format!("--case {case}")).await;
        mcp.call(
            "artifact_write",
            json!({"path": "a", "content": {"n": 1}, "expected_version": 0}),
        )
        .await
        .unwrap();
        board.client().case(case).set_status("news").await.unwrap();
        let news = mcp.call("wait", json!({})).await.unwrap();
        assert_eq!(
            (&news["entries"][0]["case_id"], &news["following"]),
            (&json!(case), &json!(format!("everything in {case:?}")))
        );
    }
}

#[tokio::test]
async fn the_hosts_own_claim_is_not_kept_alive_for_it() {
    let board = Board::start(1).await;
    let case = board.client().in_conversation("run").case("main");
    case.create_task("first").await.unwrap();
    let claim = case.claim().lease(Duration::from_secs(2)).await.unwrap().unwrap().detach();
    let _orphan = board.stdio(&format!("--conversation run --claim {claim}")).await;
    let has_lapsed =
        || async { (case.task(1).await.unwrap().state() == TaskState::Pending).then_some(()) };
    eventually("the claim to lapse", has_lapsed).await.unwrap();
}
