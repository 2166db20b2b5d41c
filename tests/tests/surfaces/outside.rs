//! Other people's clients and checkers. `make test-clients` installs them, and runs these.

use std::{fs, process::Stdio};

use blackboard_client::Token;
use blackboard_harness::Plan;
use itertools::{Itertools, iproduct};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::{Board, attempt, printed};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

impl Board {
    pub fn outside(&self, program: &str, token: &Token) -> Command {
        let mut command = self.cluster.command(program, token).unwrap();
        command.env("BLACKBOARD_ADMIN_TOKEN", self.cluster.admin_token.reveal());
        command
    }
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn the_official_clients_hand_a_case_over_across_the_leaders_death() {
    let mut board = Board::start(3).await;
    printed(board.command("deploy").arg(format!("{ROOT}/examples/customer-care"))).await;
    let care = board.cluster.administrator().tenant("").application("customer-care");
    let [researcher, writer] =
        [care.issue_token("researcher").await.unwrap(), care.issue_token("writer").await.unwrap()];
    let clients = [("python", "handoff.py"), ("node", "handoff.ts")];
    for ((program, script), transport, revision) in
        iproduct!(clients, ["stdio", "http"], ["2026-07-28", "2025-11-25"])
    {
        let (leader, order) =
            (board.cluster.leader().await.unwrap(), format!("{program}-{transport}-{revision}"));
        let mut command = board.outside(program, &researcher);
        command.arg(format!("{ROOT}/tests/clients/{script}")).args([transport, revision, &order]);
        command.env("RESEARCHER", researcher.reveal()).env("WRITER", writer.reveal());
        command.env("LEADER", board.cluster.nodes[leader].pid().unwrap().to_string());
        command.env(
            "SURVIVORS",
            [1, 2].map(|it| board.cluster.nodes[(leader + it) % 3].url()).join(","),
        );
        assert_eq!(
            printed(&mut command).await,
            format!("Your order {order} is three days late.\n")
        );
        assert!(!board.cluster.nodes[leader].is_running());
        board.cluster.start().await.unwrap();
        let entries = board.cluster.client(&writer).case(&order).read_all().await.unwrap();
        assert!(
            matches!(&entries[..], [it] if it.author == "researcher" && it.evidence_id.is_some())
        );
    }
}

/// The other scenarios need features that the server does not offer, or tools of set names.
#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn the_protocols_conformance_suite_passes_wherever_it_applies() {
    let board = Board::start(1).await;
    let mut proxy = board.outside("node", &board.token);
    let proxy = proxy.arg(format!("{ROOT}/tests/clients/bearer.ts")).arg(board.cluster.urls());
    let mut proxy = proxy.stdout(Stdio::piped()).spawn().unwrap();
    let port =
        BufReader::new(proxy.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    for (revision, scenarios) in [
        ("2025-06-18", "server-initialize ping tools-list"),
        ("2025-11-25", "server-initialize ping tools-list dns-rebinding-protection"),
        (
            "2026-07-28",
            "server-stateless tools-list caching http-header-validation server-sse-multiple-streams dns-rebinding-protection",
        ),
    ] {
        for scenario in scenarios.split(' ') {
            let (url, out) = (
                format!("http://127.0.0.1:{port}/mcp"),
                board.cluster.folder().join(format!("{scenario}{revision}")),
            );
            let flags = [
                "server",
                "--url",
                &url,
                "--scenario",
                scenario,
                "--spec-version",
                revision,
                "--output-dir",
            ];
            attempt(board.outside("conformance", &board.token).args(flags).arg(&out)).await;
            let file =
                fs::read_dir(out).unwrap().next().unwrap().unwrap().path().join("checks.json");
            let checks: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
            let applies = |check: &&Value| {
                let cause = check["errorMessage"].as_str().unwrap_or_default();
                !["Not testable: ", "prompts/list ", "resources/"]
                    .iter()
                    .any(|it| cause.starts_with(it))
            };
            let statuses = checks
                .iter()
                .filter(applies)
                .into_group_map_by(|it| it["status"].as_str().unwrap());
            assert!(statuses.contains_key("SUCCESS"), "{scenario}");
            assert_eq!((statuses.get("FAILURE"), statuses.get("WARNING")), (None, None));
        }
    }
}

/// A stream of events has no end to check. The operator's calls that would end the cluster or the run
/// itself get an agent's token, and so only their parsing is tried.
#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn schemathesis_finds_no_server_error_and_no_answer_outside_the_document() {
    let mut board = Board::start(1).await;
    let document = format!("{}/v1/openapi.json", board.cluster.urls());
    let host = board
        .cluster
        .administrator()
        .tenant("")
        .application("default")
        .issue_host_token("h")
        .await
        .unwrap();
    for (token, choice, paths) in [
        (&board.token, "--exclude-path-regex", "subscribe"),
        (&host, "--include-path-regex", "capture"),
        (&board.cluster.admin_token, "--exclude-path-regex", "subscribe|change_member|restore"),
    ] {
        let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
        let mut command = board.outside("schemathesis", token);
        command.args([
            "run",
            &document,
            "--checks",
            checks,
            choice,
            paths,
            "--header",
            &format!("authorization: Bearer {}", token.reveal()),
        ]);
        command.args("--seed 1 --max-examples 15 --phases coverage,fuzzing --request-timeout 70 --suppress-health-check all".split(' '));
        let report = printed(&mut command).await;
        assert!(report.contains(" passed"), "{report}");
    }
    assert!(board.cluster.nodes[0].is_running());
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn http_works_over_tls_in_both_versions() {
    let cluster = Plan { nodes: 1, tls: true, ..Plan::default() }.start().await.unwrap();
    for version in ["1.1", "2"] {
        let curl = format!(
            r#"curl -s --http{version} -X POST --cacert "$BLACKBOARD_CA_FILE" --oauth2-bearer "$BLACKBOARD_TOKEN" -o /dev/null -w '%{{http_version}} %{{http_code}}' "$BLACKBOARD_URL/v1/identify""#
        );
        let output =
            printed(cluster.command("sh", &cluster.admin_token).unwrap().args(["-c", &curl])).await;
        assert_eq!(output, format!("{version} 200"));
    }
}
