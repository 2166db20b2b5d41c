//! One scenario, through each way in. Each step must give the same outcome, and leave the same entries.

use blackboard_client::{
    Case, Change, ClaimToken, Entry, Expect, FindingState, NewFinding, NewMessage, Observation,
    Patch, Result, Write, fresh_id,
    proto::{Merge, change::Intent},
};
use serde_json::{Value, json};

use crate::{Board, attempt, printed};

const RESULT: &str = r#"{"z":18446744073709551615,"a":"é"}"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Surface {
    Crate,
    Cli,
    Http,
    Mcp,
}

/// What earlier steps gave.
struct Known {
    handle: String,
    claim: ClaimToken,
}

/// One write, in each surface's words. The case is `main`, unless the step is in the fork.
struct Step {
    by_crate: fn(&Case, &Known) -> Write,
    cli: String,
    /// The fields of a write.
    http: Value,
    mcp: (&'static str, Value),
    /// The revision, or the code.
    outcome: Value,
}

fn observing(Known { handle, .. }: &Known) -> Vec<Step> {
    let publish = |by_crate, revision: u64, id: &str, outcome| Step {
        by_crate,
        cli: format!(
            "publish main --expected-revision {revision} --operation-id {id} --evidence-id {handle}"
        ),
        http: json!({"expected_revision": revision, "operation_id": id, "changes": [{"publish_evidence": handle}]}),
        mcp: (
            "blackboard_publish",
            json!({"case_id": "main", "expected_revision": revision, "operation_id": id, "evidence_id": handle}),
        ),
        outcome,
    };
    fn evidence(case: &Case, known: &Known, id: &str) -> Write {
        case.write([Change::evidence(&known.handle)]).expected_revision(0).operation_id(id)
    }
    vec![
        publish(|case, known| evidence(case, known, "a"), 0, "a", json!(1)),
        publish(|case, known| evidence(case, known, "a"), 0, "a", json!(1)),
        publish(|case, known| evidence(case, known, "b"), 0, "b", json!("BLACKBOARD_STALE")),
    ]
}

fn sharing() -> Vec<Step> {
    let put = |outcome| Step {
        by_crate: |case, _| case.artifact("a").write(Expect::New, "one"),
        cli: "artifact write main a --new --text one".into(),
        http: json!({"changes": [{"put": {"path": "a", "content": "one", "expected_version": 0}}]}),
        mcp: ("artifact_write", json!({"path": "a", "content": "one", "expected_version": 0})),
        outcome,
    };
    vec![
        put(json!(2)),
        put(json!("BLACKBOARD_CONFLICT")),
        Step {
            by_crate: |case, _| case.fork("fork"),
            cli: "fork main fork".into(),
            http: json!({"case_id": "fork", "changes": [{"fork": {"parent_id": "main"}}]}),
            mcp: ("case_fork", json!({"fork_id": "fork"})),
            outcome: json!(3),
        },
        Step {
            by_crate: |case, _| {
                case.client().case("fork").artifact("a").patch([Patch::insert_after("on", "c")])
            },
            cli: "artifact patch fork a --insert-after on c".into(),
            http: json!({"case_id": "fork", "changes": [{"patch": {"path": "a", "patches": [{"action": "insert_after", "search": "on", "text": "c"}]}}]}),
            mcp: (
                "artifact_edit",
                json!({"case_id": "fork", "path": "a", "action": "insert_after", "search": "on", "text": "c"}),
            ),
            outcome: json!(4),
        },
        Step {
            by_crate: |case, _| {
                case.write([
                    Intent::Merge(Merge { fork_id: "fork".into(), ..Default::default() }).into()
                ])
            },
            cli: "merge main fork".into(),
            http: json!({"changes": [{"merge": {"fork_id": "fork"}}]}),
            mcp: ("case_merge", json!({"fork_id": "fork"})),
            outcome: json!(4),
        },
        Step {
            by_crate: |case, _| case.create_task("work"),
            cli: "task create main work".into(),
            http: json!({"changes": [{"create_task": {"title": "work"}}]}),
            mcp: ("task_create", json!({"title": "work"})),
            outcome: json!(5),
        },
    ]
}

fn coordinating(Known { claim, .. }: &Known) -> Vec<Step> {
    let held = json!({"case_id": "main", "task_id": 5, "revision": 6, "history_id": format!("{:016x}", claim.history_id)});
    let complete = |outcome| Step {
        by_crate: |case, known| case.client().holding(known.claim.clone()).complete("done"),
        cli: format!("task complete {claim} --summary done"),
        http: json!({"claim": held, "changes": [{"update_task": {"task_id": 5, "action": "complete", "text": "done"}}]}),
        mcp: (
            "task_update",
            json!({"claim": claim.to_string(), "action": "complete", "text": "done"}),
        ),
        outcome,
    };
    vec![
        complete(json!(7)),
        complete(json!("BLACKBOARD_CLAIM_LOST")),
        Step {
            by_crate: |case, _| {
                case.add_finding(NewFinding {
                    topic: "t".into(),
                    title: "found".into(),
                    ..Default::default()
                })
            },
            cli: "finding add main found --topic t".into(),
            http: json!({"changes": [{"add_finding": {"topic": "t", "title": "found"}}]}),
            mcp: ("finding_add", json!({"topic": "t", "title": "found"})),
            outcome: json!(8),
        },
        Step {
            by_crate: |case, _| case.move_finding(8, FindingState::Resolved, "fixed"),
            cli: "finding resolve main 8 --reason fixed".into(),
            http: json!({"changes": [{"move_finding": {"finding_id": 8, "state": "resolved", "reason": "fixed"}}]}),
            mcp: (
                "finding_update",
                json!({"finding_id": 8, "state": "resolved", "reason": "fixed"}),
            ),
            outcome: json!(9),
        },
        Step {
            by_crate: |case, _| case.send(NewMessage::note("bob", "hi")),
            cli: "message send main bob hi".into(),
            http: json!({"changes": [{"send": {"to": "bob", "text": "hi"}}]}),
            mcp: ("message_send", json!({"to": "bob", "text": "hi"})),
            outcome: json!(10),
        },
        Step {
            by_crate: |case, _| case.plan().set("why", ["step"]),
            cli: "plan set main step --reasoning why".into(),
            http: json!({"changes": [{"set_plan": {"reasoning": "why", "tasks": [{"title": "step"}]}}]}),
            mcp: ("set_plan", json!({"reasoning": "why", "tasks": ["step"]})),
            outcome: json!(12),
        },
        Step {
            by_crate: |case, _| case.plan().mark_done(1, "ok"),
            cli: "plan done main 1 --summary ok".into(),
            http: json!({"changes": [{"mark_done": {"task_index": 1, "result_summary": "ok"}}]}),
            mcp: ("mark_done", json!({"task_index": 1, "result_summary": "ok"})),
            outcome: json!("BLACKBOARD_INVALID"),
        },
    ]
}

impl Board {
    fn chatting(&self) -> Case {
        self.client().in_conversation("chat").case("main")
    }

    async fn by_cli(&self, line: &str) -> Value {
        let text = attempt(self.command(line).arg("--json").env("BLACKBOARD_CONVERSATION", "chat"))
            .await
            .0;
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{line}: {text}"))
    }

    async fn by_http(&self, fields: Value) -> Value {
        let mut write =
            json!({"case_id": "main", "operation_id": fresh_id(), "conversation": {"id": "chat"}});
        write.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.http(0).post("/v1/write", write.to_string()).await.unwrap().json()
    }

    async fn take(&self, surface: Surface, known: &Known, steps: Vec<Step>) {
        for step in steps {
            let said = match surface {
                Surface::Crate => match (step.by_crate)(&self.chatting(), known).await {
                    Ok(receipt) => json!({"revision": receipt.revision}),
                    Err(error) => json!({"code": error.code().to_string()}),
                },
                Surface::Cli => self.by_cli(&step.cli).await,
                Surface::Http => self.by_http(step.http).await,
                Surface::Mcp => self.mcp(0).attempt(step.mcp.0, step.mcp.1).await.unwrap(),
            };
            assert_eq!(
                said.get("code").unwrap_or(&said["revision"]),
                &step.outcome,
                "{surface:?}, {}: {said}",
                step.cli
            );
        }
    }

    async fn claim(&self, surface: Surface) -> Result<ClaimToken> {
        let word = |said: Value| said["claim"].as_str().unwrap().parse();
        match surface {
            Surface::Crate => Ok(self.chatting().claim().await?.unwrap().detach()),
            Surface::Cli => word(self.by_cli("task claim main").await),
            Surface::Mcp => word(self.mcp(0).call("task_claim", json!({})).await.unwrap()),
            Surface::Http => {
                let it = &self
                    .by_http(json!({"changes": [{"claim_task": {"claimant": "me"}}]}))
                    .await["claim"];
                format!(
                    "{}.{}.{}.main",
                    it["task_id"],
                    it["revision"],
                    it["history_id"].as_str().unwrap()
                )
                .parse()
            }
        }
    }

    /// Whether the observation's result, and the merged text, are in what it reads.
    async fn reads_back(&self, surface: Surface) -> bool {
        let (page, file) = match surface {
            Surface::Crate => (
                self.main().read(0).await.unwrap().entries[0]
                    .observation()
                    .unwrap()
                    .result_json
                    .clone(),
                json!(self.main().artifact("a").read().await.unwrap().into_value().text()),
            ),
            Surface::Cli => (
                printed(&mut self.command("read main --json")).await,
                self.by_cli("artifact read main a").await["content"].take(),
            ),
            Surface::Http => (
                self.http(0).post("/v1/read", r#"{"case_id": "main"}"#).await.unwrap().text(),
                self.http(0)
                    .post("/v1/read_artifact", r#"{"case_id": "main", "path": "a"}"#)
                    .await
                    .unwrap()
                    .json()["content"]
                    .take(),
            ),
            Surface::Mcp => {
                let page =
                    self.mcp(0).call("blackboard_read", json!({"case_id": "main"})).await.unwrap();
                assert_eq!(page["observations"], self.by_cli("read main").await["observations"]);
                (page.to_string(), self.mcp(0).call("artifact_read", json!({"path": "a"})).await.unwrap()["content"].take())
            }
        };
        page.contains(RESULT) && file == "once"
    }
}

async fn scenario(surface: Surface) -> Vec<Entry> {
    let board = Board::start(1).await;
    let host = board
        .cluster
        .administrator()
        .tenant("")
        .application("default")
        .issue_host_token("h")
        .await
        .unwrap();
    let observation = Observation {
        tool: "t".into(),
        result_json: RESULT.into(),
        observed_at_epoch: 1,
        ..Default::default()
    };
    let handle =
        board.cluster.client(&host).recorder("ann", "chat").capture(observation).await.unwrap();
    let mut known = Known { handle, claim: ClaimToken::default() };
    board.take(surface, &known, observing(&known)).await;
    board.take(surface, &known, sharing()).await;
    known.claim = board.claim(surface).await.unwrap();
    board.take(surface, &known, coordinating(&known)).await;
    assert!(board.reads_back(surface).await, "{surface:?}");
    let timeless = |it: Entry| Entry {
        recorded_at_ms: 0,
        operation_id: String::new(),
        evidence_id: it.evidence_id.clone().map(|_| String::new()),
        ..it
    };
    board.main().read_all().await.unwrap().into_iter().map(timeless).collect()
}

#[tokio::test]
async fn one_scenario_gives_the_same_results_through_each_way_in() {
    let expected = scenario(Surface::Crate).await;
    assert_eq!(expected.len(), 12);
    for surface in [Surface::Cli, Surface::Http, Surface::Mcp] {
        assert_eq!(scenario(surface).await, expected, "{surface:?}");
    }
}
