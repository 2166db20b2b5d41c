//! Tasks, plans, findings, mail and cursors.

use blackboard_client::NewTask;
use futures::future::join_all;
use serde_json::json;

use crate::*;

#[tokio::test]
async fn thirty_two_processes_race_for_a_hundred_tasks_and_each_has_one_winner() {
    let shell = Shell::start().await;
    let case = shell.cluster.client(&shell.token).case("A");
    case.write(vec![NewTask::from("task").into(); 100]).await.unwrap();
    let race = async |_| {
        let mut won = Vec::new();
        loop {
            let claimed = shell.run("task claim A --json").await.json();
            let Some(task_id) = claimed["task_id"].as_u64() else {
                assert_eq!(claimed["code"], "BLACKBOARD_NOT_FOUND");
                return won;
            };
            won.push(task_id);
        }
    };
    let mut won = join_all((0..32).map(race)).await.concat();
    won.sort();
    assert_eq!(won, Vec::from_iter(1..=100));
}

#[tokio::test]
async fn a_task_is_claimed_worked_on_and_signed_off() {
    let shell = Shell::start().await;
    let boss = shell.cluster.token("boss").await.unwrap();
    assert_eq!(
        shell
            .run("task create A refund --needs-sign-off --requires artifact:out")
            .await
            .succeeded(),
        "recorded task 1"
    );
    assert_eq!(
        shell.run("task create A write --depends-on 1 --type mail --json").await.json()["task_id"],
        2
    );
    assert!(shell.run("task depend A 1 2").await.refused().contains("cycle"));
    assert!(
        shell
            .run("task list A --type mail")
            .await
            .succeeded()
            .ends_with("write (it waits for task 1 (pending))")
    );
    let claim = async || {
        shell.run("task claim A --json").await.json()["claim"].as_str().unwrap().to_owned()
    };
    let (taken, held) = (claim().await, {
        shell.run("task release-claim A 1 --application default").await.succeeded();
        claim().await
    });
    assert!(
        shell
            .run(&format!("artifact write B x --new --text x --claim {taken}"))
            .await
            .refused()
            .contains("CLAIM_LOST")
    );
    assert!(
        shell
            .run(&format!("task complete {held} --summary done"))
            .await
            .refused()
            .contains("\"out\"")
    );
    for line in [
        "task renew",
        "task start",
        "task note --note half",
        "artifact write A out --new --text x --claim",
        "task complete --summary done --artifact 8",
    ] {
        shell.run(&format!("{line} {held}")).await.succeeded();
    }
    assert!(shell.run("task approve A 1").await.refused().contains("own work"));
    shell.run_as("BLACKBOARD_TOKEN", boss.reveal(), "task approve A 1").await.succeeded();
    let shown = shell.run("task show A 1 --json").await.json();
    assert_eq!(
        [&shown["state"], &shown["summary"], &shown["notes"][1]["text"]],
        ["completed", "done", "half"]
    );
    assert_eq!(
        shell.run("task list A --state Pending --json").await.json()["not_ready"],
        Value::Null
    );
    assert_eq!(shell.run("task start 1.2.nonsense").await.code, 2);
    assert!(
        shell
            .run("read A")
            .await
            .succeeded()
            .contains("task (the cluster): release 1, now pending")
    );
}

#[tokio::test]
async fn a_completion_appends_only_if_it_counts() {
    let shell = Shell::start().await;
    for line in ["artifact write A log --new --text start", "task create A note"] {
        shell.run(line).await.succeeded();
    }
    let claim = async || {
        shell.run("task claim A --json").await.json()["claim"].as_str().unwrap().to_owned()
    };
    let complete = async |claim| {
        shell.run(&format!("task complete {claim} --summary done --append log -more")).await
    };
    let lost = claim().await;
    shell.run(&format!("task fail {lost} --note crashed")).await.succeeded();
    assert!(complete(lost).await.refused().contains("CLAIM_LOST"));
    complete(claim().await).await.succeeded();
    assert_eq!(shell.run("artifact read A log").await.succeeded(), "start-more");
    assert_eq!(shell.run("task show A 2 --json").await.json()["artifact_versions"], json!([6]));
}

#[tokio::test]
async fn a_plan_and_a_finding_are_kept_and_found_again() {
    let shell = Shell::start().await;
    let steps = "\u{feff}[\"look\",\r\n {\"title\": \"write\", \"requires\": [\"finding:delay\"]}]";
    run(
        &mut shell.command("plan set A --file - --reasoning late --conversation chat"),
        steps.as_bytes(),
    )
    .await
    .succeeded();
    shell.run("plan done A 0 --summary found --conversation chat").await.succeeded();
    assert!(shell.run("plan get A --conversation other").await.refused().contains("has no plan"));
    assert!(
        shell
            .run("plan done A 1 --summary sent --conversation chat")
            .await
            .refused()
            .contains("delay")
    );
    let plan = shell.run("plan get A --conversation chat").await.succeeded();
    assert_eq!(plan, "reasoning: late\n[x] 0 look: found\n[ ] 1 write\nnext is 1");

    let add = "finding add A late --topic delay --severity HIGH --confidence 0.8 --reference task:1 --reference file:a.rs:3-4 --content -";
    assert_eq!(
        run(&mut shell.command(add), b"# Why\n\x1b[2Jsnow").await.succeeded(),
        "recorded finding 5"
    );
    assert!(shell.run("finding resolve A 5").await.refused().contains("reason is empty"));
    shell.run("finding resolve A 5 --reason melted").await.succeeded();
    let found = shell.run("finding list --severity high,critical --json").await.json();
    assert_eq!(
        [&found["references"], &found["moves"][0]["reason"]],
        [&json!(["task:1", "file:a.rs:3-4"]), &json!("melted")]
    );
    assert!(
        shell.run("finding show A 5").await.succeeded().contains("             \\u001b[2Jsnow")
    );
    assert_eq!(shell.run("finding list A --state resolved --at 5").await.succeeded(), "");
}

#[tokio::test]
async fn an_agent_is_woken_answers_and_acknowledges() {
    let shell = Shell::start().await;
    let token = shell.cluster.token("writer").await.unwrap();
    let writer = async |line: &str| shell.run_as("BLACKBOARD_TOKEN", token.reveal(), line).await;
    writer("follow A --path plan.md --ready-tasks").await.succeeded();
    assert_eq!(writer("wait --timeout 10ms").await.succeeded(), "nothing happened");
    let answer = async {
        let news = writer("wait --json").await.json();
        assert_eq!([&news["mail"][0]["text"], &news["mail"][0]["message_kind"]], ["ready?", "ask"]);
        writer(&format!("acknowledge {}", news["progress"].as_str().unwrap())).await.succeeded();
        writer("message reply A 1 yes").await.succeeded();
    };
    let (asked, ()) = tokio::join!(shell.run("message ask A writer ready? --wait 30s"), answer);
    assert!(asked.succeeded().ends_with("reply writer: to researcher under #1: yes"));

    shell.run("artifact write A other --new --text x").await.succeeded();
    shell.run("task create A refund").await.succeeded();
    assert!(
        writer("wait --acknowledge").await.succeeded().ends_with("create 4, now pending: refund")
    );
    assert!(writer("inbox --mark-read").await.succeeded().starts_with("(1) A #1"));
    assert_eq!(writer("inbox").await.succeeded(), "");
    assert!(shell.run("message show A 1 --json").await.json()["read_at_epoch"].is_u64());
    assert_eq!(shell.run("agents").await.succeeded().lines().count(), 2);
}
