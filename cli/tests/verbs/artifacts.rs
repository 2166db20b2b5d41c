//! Artifacts, a case's own affairs, its past and its forks.

use serde_json::json;

use crate::*;

impl Shell {
    async fn feed(&self, line: &str, input: &[u8]) -> Ran {
        run(&mut self.command(line), input).await
    }
}

#[tokio::test]
async fn an_artifact_is_written_under_a_guard_patched_read_and_compared() {
    let shell = Shell::start().await;
    assert_eq!(shell.run("artifact write A plan.md --text x").await.code, 2);
    shell.feed("artifact write A plan.md --new", b"one\r\ntwo\r\ntwo\r\n").await.succeeded();
    let refusal = shell.run("artifact write A plan.md --expected-version 7 --text x --json").await;
    assert_eq!(refusal.json()["conflicts"][0]["current_version"], 1);
    assert!(
        shell
            .run("artifact patch A plan.md --replace two -2")
            .await
            .refused()
            .contains("line 2 and again on line 3")
    );
    shell.run("artifact patch A plan.md --replace two -2 --occurrence 2").await.succeeded();
    let patches = "\u{feff}[{\"action\": \"Insert-After\", \"search\": \"one\", \"text\": \"!\"},\r\n {\"action\": \"delete\", \"search\": \"two\\r\\n\"}]";
    shell.feed("artifact patch A plan.md --patches -", patches.as_bytes()).await.succeeded();
    let mistyped = br#"[{"action": "append", "txt": "x"}]"#;
    assert!(
        shell
            .feed("artifact patch A plan.md --patches -", mistyped)
            .await
            .refused()
            .contains("txt")
    );

    assert_eq!(shell.run("artifact read A plan.md").await.out, "one!\r\n-2\r\n");
    let read =
        shell.run("artifact read A plan.md --at 1 --offset 5 --length 3 --json").await.json();
    assert_eq!(
        [&read["content"], &read["version"], &read["size"]],
        [&json!("two"), &json!(1), &json!(15)]
    );
    assert_eq!(
        shell
            .run("artifact history A plan.md")
            .await
            .succeeded()
            .matches("written researcher")
            .count(),
        3
    );
    assert!(shell.run("artifact diff A plan.md --to 2").await.succeeded().ends_with("-two\r\n+-2"));
    assert!(
        shell
            .run("artifact diff A plan.md --from 0")
            .await
            .succeeded()
            .starts_with("--- /dev/null")
    );
    assert!(
        shell
            .run("artifact diff A plan.md --from nowhere")
            .await
            .refused()
            .contains("no checkpoint")
    );
    shell.run("artifact delete A plan.md --expected-version 3").await.succeeded();
    assert_eq!(shell.run("artifact list A").await.succeeded(), "");
    assert!(shell.run("artifact history A other").await.refused().contains("no artifact"));
}

#[tokio::test]
async fn the_format_follows_the_content_and_an_export_holds_it() {
    let shell = Shell::start().await;
    shell.feed("artifact write A a.JSON --new", b"{\"n\": 18446744073709551615}").await.succeeded();
    shell.feed("artifact write A b.json --new --format text", b"{").await.succeeded();
    shell.feed("artifact write A c --new", b"\xff\x00").await.succeeded();
    assert!(
        shell
            .feed("artifact write A a.JSON --overwrite", b"{")
            .await
            .refused()
            .contains("not JSON")
    );
    let export = shell.run("export A --application default").await.succeeded();
    let rows: Vec<Value> = export.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_eq!(Vec::from_iter(rows.iter().map(|it| &it["format"])), ["json", "text", "bytes"]);
    assert_eq!(
        [&rows[0]["content"], &rows[2]["content_base64"]],
        ["{\"n\": 18446744073709551615}", "/wA="]
    );
}

#[tokio::test]
async fn a_case_is_opened_forked_merged_and_replayed() {
    let shell = Shell::start().await;
    for line in [
        "case open A --goal refund --metadata {\"urgent\":true} --lifetime 30d",
        "artifact write A reply --new --text Sorry",
        "checkpoint A drafted",
        "case status A review",
        "artifact patch A reply --append .",
        "fork A B --at drafted",
        "artifact patch B reply --append !",
    ] {
        shell.run(line).await.succeeded();
    }
    let shown = shell.run("case show A --json").await.json();
    assert_eq!(
        [&shown["goal"], &shown["status"], &shown["checkpoints"]],
        [&json!("refund"), &json!("review"), &json!({"drafted": 2})]
    );
    assert_eq!(
        shell.run("case show B --json").await.json()["expires_at_epoch"],
        shown["expires_at_epoch"]
    );
    assert!(shell.run("merge A B --dry-run").await.succeeded().starts_with("conflict reply"));
    assert!(shell.run("merge A B").await.refused().contains("both sides changed what was line 1"));
    shell.run("merge A B --theirs").await.succeeded();
    assert_eq!(shell.run("artifact read A reply").await.out, "Sorry!");

    let replay = shell.run("replay A --after-revision 5").await.succeeded();
    assert!(
        replay.contains("(merged from B by researcher)") && replay.contains("    +Sorry!"),
        "{replay}"
    );
    assert_eq!(shell.feed("replay A --step --json", b"\n").await.succeeded().lines().count(), 2);
    assert_eq!(
        shell.run("read A --at drafted --json").await.json()["other_entries"][1]["kind"],
        "artifact"
    );
    let watched =
        shell.run("watch A --path reply --after-revision 2 --count 1 --json").await.json();
    assert_eq!(watched["version"], 5);
    assert!(
        shell
            .run("watch --all --kind case --after-position 1 --count 1")
            .await
            .succeeded()
            .contains("drafted")
    );
    assert!(shell.run("erase case A --application default").await.refused().contains("has forks"));
    shell.run("erase case A --application default --with-forks").await.succeeded();
    assert!(shell.run("read B").await.refused().contains("erased"));
}
