//! Publishing, reading and watching, and how the command finds its cluster.

use std::fs;

use blackboard_client::Profile;
use blackboard_harness::eventually;
use serde_json::json;

use crate::*;

fn publish(revision: u64, rest: &str) -> String {
    format!("publish A --expected-revision {revision} --operation-id op{revision} --tool t {rest}")
}

#[tokio::test]
async fn read_gives_the_fields_that_agents_expect() {
    let shell = Shell::start().await;
    let result = r#"{"z":18446744073709551616,"a":"é"}"#;
    let recorded = shell.run(&publish(0, &format!("--json --result {result}"))).await.json();
    assert_eq!((&recorded["status"], &recorded["revision"]), (&json!("recorded"), &json!(1)));
    let read = shell.run("read A --json").await;
    assert!(read.out.contains(result), "{read:?}");
    let observation = &read.json()["observations"][0];
    assert_eq!((&observation["author"], &observation["tool"]), (&json!("researcher"), &json!("t")));
    assert_eq!((&observation["arguments"], &observation["revision"]), (&json!({}), &json!(1)));
    assert_eq!(observation.get("evidence_id"), Some(&Value::Null));
    assert_eq!(observation.get("conversation_id"), Some(&Value::Null));
    assert!(observation["observed_at_epoch"].as_u64() > Some(0));
    assert!(shell.run("read A").await.out.contains(&format!("researcher: t {{}} -> {result}")));
    assert_eq!(shell.run("cases A --json").await.json()["revision"], 1);
}

#[tokio::test]
async fn a_result_is_the_same_from_an_argument_a_saved_file_or_a_pipe() {
    let shell = Shell::start().await;
    let saved = "\u{feff}{\r\n\t\"a\": [1, 2]\r\n}\r\n";
    fs::write(shell.cluster.folder().join("result.json"), saved).unwrap();
    for (source, input) in
        [(r#"--result {"a":[1,2]}"#, ""), ("--result-file result.json", ""), ("--result -", saved)]
    {
        let mut command = shell.command(&publish(0, &format!("--json {source}")));
        assert_eq!(run(&mut command, input.as_bytes()).await.json()["revision"], 1);
    }
}

#[tokio::test]
async fn a_refusal_has_its_code_and_a_failing_status() {
    let shell = Shell::start().await;
    shell.run(&publish(0, "--result 1")).await;
    let stale = "publish A --expected-revision 0 --operation-id x --tool t --result 2";
    for (line, code) in [
        (stale, "STALE"),
        (&publish(0, "--result 2"), "OPERATION_CONFLICT"),
        (&publish(1, "--result {oops"), "INVALID"),
        (&publish(1, "--result-file missing.json"), "INVALID"),
        ("token writer --application missing", "NOT_FOUND"),
    ] {
        let (code, ran) =
            (format!("BLACKBOARD_{code}"), shell.run(&format!("{line} --json")).await);
        assert_eq!((ran.code, &ran.json()["code"]), (1, &json!(code)));
        assert!(ran.err.contains(&code) && ran.err.lines().count() == 1, "{ran:?}");
    }
    assert!(shell.run(stale).await.out.starts_with("missed #1"));
}

#[tokio::test]
async fn watch_prints_old_entries_and_wakes_for_new_ones() {
    let shell = Shell::start().await;
    shell.run(&publish(0, "--result 1")).await;
    let (watched, _) = tokio::join!(shell.run("watch A --json --count 2"), async {
        let polls = || shell.cluster.nodes[0].metric("blackboard_waiting_polls");
        eventually("a poll", || async { polls().await.filter(|&it| it > 0.0) }).await.unwrap();
        shell.run(&publish(1, "--result 2")).await
    });
    let lines = watched.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.map(|line| line["result"].clone()).collect::<Vec<_>>(), [1, 2]);
    let later = shell.run("watch --all --after-position 1 --count 1 --json").await.json();
    assert_eq!((&later["case_id"], &later["position"]), (&json!("A"), &json!(2)));
}

#[tokio::test]
async fn an_agents_text_cannot_drive_the_terminal() {
    let shell = Shell::start().await;
    let tool = "--tool \u{1b}[2J\u{9b}\n --result \"\u{202e}\u{9b}\"";
    let published = shell.run(&publish(0, "").replace("--tool t ", tool)).await;
    assert_eq!(published.code, 0, "{published:?}");
    let read = shell.run("read A").await;
    assert!(read.out.is_ascii() && !read.out.contains('\u{1b}'), "{read:?}");
    assert_eq!(read.out.lines().count(), 2);
}

#[tokio::test]
async fn an_administrator_sets_up_a_tenant() {
    let mut shell = Shell::start().await;
    assert_eq!(shell.run("status --json").await.json()["members"][0]["role"], "leader");
    assert_eq!(shell.run("tenant create acme").await.code, 0);
    let limits = shell.run("application create app --tenant acme --page-entries 1 --json").await;
    assert_eq!(limits.json()["case_observations"], 100);
    let limits = shell.run("application limits app --tenant acme --case-lifetime forever").await;
    assert!(limits.out.contains("forever"), "{limits:?}");
    let issued = shell.run("token writer --application app --tenant acme").await;
    shell.token = issued.out.parse().unwrap();
    shell.run(&publish(0, "--result 1")).await;
    shell.run(&publish(1, "--result 2")).await;
    assert_eq!(shell.run("read A --json").await.json()["next_after_revision"], 1);
    assert_eq!(
        shell.run("read A --all --json").await.json()["observations"][1]["author"],
        "writer"
    );
}

#[tokio::test]
async fn a_newcomer_types_no_token() {
    let shell = Shell::start().await;
    let mut bare = shell.command("cases --json");
    bare.env_clear().env("HOME", shell.cluster.folder());
    assert!(run(&mut bare, b"").await.err.contains("start `blackboard-node`"));

    let ports = blackboard_harness::Ports::reserve().unwrap();
    let mut node = Command::new(blackboard_harness::program("blackboard-node").unwrap());
    node.env("HOME", shell.cluster.folder()).env_remove("XDG_DATA_HOME").stderr(Stdio::null());
    let _node = node.arg(format!("--port={}", ports.first)).kill_on_drop(true).spawn().unwrap();
    let listed = eventually("the profile", || async {
        let mut bare = shell.command("cases --json");
        let ran = run(bare.env_clear().env("HOME", shell.cluster.folder()), b"").await;
        (ran.code == 0).then_some(ran)
    });
    assert_eq!(listed.await.unwrap().json()["case_id"], "main");
}

#[tokio::test]
async fn a_profile_works_as_editors_save_it_and_its_errors_quote_no_token() {
    let shell = Shell::start().await;
    let token = Some(shell.token.clone());
    let text = Profile { urls: shell.cluster.urls(), token, ..Profile::default() }.to_file();
    let file = shell.cluster.folder().join("saved.env");
    fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(shell.run("cases --json --profile saved.env").await.json()["case_id"], "main");
    fs::write(&file, text.replace("TOKEN=", "TOKEN: ")).unwrap();
    let ran = shell.run("cases --profile saved.env").await;
    assert!(ran.err.contains("NAME=value") && !ran.err.contains(shell.token.reveal()), "{ran:?}");
}

#[tokio::test]
async fn a_token_in_the_environment_wins_over_a_profiles_even_when_it_is_empty() {
    let shell = Shell::start().await;
    let token = Some(shell.cluster.token("saved").await.unwrap());
    let text = Profile { urls: shell.cluster.urls(), token, ..Profile::default() }.to_file();
    fs::write(shell.cluster.folder().join("p.env"), text).unwrap();
    let command = |revision| shell.command(&publish(revision, "--result 1 --profile p.env"));
    run(command(0).env_remove("BLACKBOARD_URL"), b"").await;
    run(command(1).env("BLACKBOARD_URL", "http://127.0.0.1:1"), b"").await;
    let refused = run(command(2).env("BLACKBOARD_TOKEN", ""), b"").await;
    assert!(refused.err.contains("BLACKBOARD_TOKEN is empty"), "{refused:?}");
    let read = shell.run("read A --json").await.json();
    let authors = read["observations"].as_array().unwrap().iter().map(|it| it["author"].clone());
    assert_eq!(authors.collect::<Vec<_>>(), ["researcher", "saved"]);
}

#[tokio::test]
async fn unwritable_output_turns_no_write_into_a_refusal_and_hides_none() {
    let shell = Shell::start().await;
    for (result, code) in [("--json --result 1", 3), ("--json --result 2", 1)] {
        let (mut command, full) =
            (shell.command(&publish(0, result)), fs::File::create("/dev/full"));
        let status = command.stdout(full.unwrap()).stderr(Stdio::null()).status().await;
        assert_eq!(status.unwrap().code(), Some(code));
    }
}

#[tokio::test]
async fn completions_name_the_verbs() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blackboard"));
    let script = run(command.args(["completions", "bash"]), b"").await.out;
    assert!(script.contains("publish") && script.contains("--expected-revision"));
}
