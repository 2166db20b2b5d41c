//! `watch --exec` and `work`.

use std::{fs, path::Path, process::Stdio};

use blackboard_client::{Interest, NewMessage, NewTask, TaskState};
use blackboard_harness::{Signal, eventually};
use rustix::process::{Pid, kill_process};
use serde_json::Value;
use tokio::process::Child;

use crate::{Board, attempt, printed};

const HOSTILE: &str = "$(touch injected) `touch injected` '; touch injected; '";

impl Board {
    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.cluster.folder().join(name)).unwrap_or_default()
    }

    async fn file_with(&self, name: &str, lines: usize) -> String {
        let is_whole = |it: &String| it.matches('\n').count() >= lines;
        eventually(name, || async { Some(self.file(name)).filter(is_whole) }).await.unwrap()
    }
}

fn terminate(child: &Child) {
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), Signal::TERM).unwrap();
}

async fn has_ended(pid: &str) {
    let state = || fs::read_to_string(Path::new("/proc").join(pid.trim()).join("stat"));
    eventually("the command to end", || async {
        state().map_or(true, |it| it.contains(") Z ")).then_some(())
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn a_burst_makes_one_run_and_only_success_acknowledges_it() {
    let board = Board::start(1).await;
    board.client().follower("c").follow([Interest::case("main")]).await.unwrap();
    let bob = board.other("bob").await.case("main");
    for _ in 0..50 {
        bob.set_status(HOSTILE).await.unwrap();
    }
    bob.send(NewMessage::note("ann", HOSTILE)).await.unwrap();
    let script = "cat >> runs; env > environment; date +%s%N >> times; blackboard case status main own; [ $(wc -l < runs) = 3 ]";
    let watch = "watch main --cursor c --count 1 --interval 300ms --exec";
    printed(board.command(watch).arg(script).env("COPY", board.cluster.admin_token.reveal())).await;

    let runs = Vec::from_iter(
        board.file("runs").lines().map(|it| serde_json::from_str::<Value>(it).unwrap()),
    );
    for run in &runs {
        assert_eq!(
            (run["entries"].as_array().unwrap().len(), &run["mail"][0]["text"]),
            (50, &HOSTILE.into())
        );
    }
    let times = Vec::from_iter(
        board.file("times").lines().map(|it| it.parse::<u64>().unwrap() / 1_000_000),
    );
    assert!(times[1] - times[0] >= 300 && times[2] - times[1] >= 600, "{times:?}");
    assert_eq!(board.file("environment").matches("bb_").count(), 1);
    assert!(
        board.file("environment").contains(board.token.reveal())
            && !board.cluster.folder().join("injected").exists()
    );
    let rest = board.client().follower("c").wait(Default::default()).await.unwrap().unwrap();
    assert_eq!((rest.entries.len(), rest.mail.len()), (1, 0));
}

#[tokio::test]
async fn a_watcher_that_was_down_misses_nothing_whatever_its_next_command() {
    let mut board = Board::start(3).await;
    let mut first = board
        .command("watch --prefix jobs/ --kind task --exec")
        .arg("cat >> seen")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    tokio::io::AsyncReadExt::read_u8(first.stderr.as_mut().unwrap()).await.unwrap();
    let leader = board.cluster.leader().await.unwrap();
    board.cluster.nodes[leader].kill();
    board.client().case("jobs/1").create_task("first").await.unwrap();
    assert!(board.file_with("seen", 1).await.contains("first"));
    first.kill().await.unwrap();
    board.client().case("jobs/2").create_task("second").await.unwrap();
    assert!(
        printed(&mut board.command("watch --prefix jobs/ --kind task --count 1 --exec cat"))
            .await
            .contains("second")
    );
}

#[tokio::test]
async fn tasks_run_side_by_side_outlast_their_lease_and_end_by_exit_status() {
    let board = Board::start(1).await;
    let task = |title: &str| NewTask {
        description: HOSTILE.into(),
        max_attempts: Some(1),
        capability: "go".into(),
        ..title.into()
    };
    let unmet = NewTask { requires: vec!["artifact:none".into()], ..task("unmet") };
    let foreign = NewTask { capability: "other".into(), ..task("foreign") };
    board
        .main()
        .write([task("good"), task("bad"), task("own"), unmet, foreign].map(Into::into))
        .await
        .unwrap();
    let script = r#"task=$(cat); echo + >> log; sleep 4; echo - >> log
        case $task in
          *'"title":"bad"'*) echo "why: $BLACKBOARD_TOKEN"; exit 3 ;;
          *'"title":"own"'*) blackboard task complete "$BLACKBOARD_CLAIM" --summary mine; sleep 2; echo done > own ;;
          *) head -c 100000 /dev/zero | tr '\0' x; echo the end ;;
        esac"#;
    let report = printed(
        board.command("work --jobs 3 --lease 3s --capability go --idle 0s --exec").arg(script),
    )
    .await;
    let mut lines = Vec::from_iter(report.lines());
    lines.sort();
    assert_eq!(
        lines,
        [
            "task 1: completed",
            "task 2: this attempt failed",
            "task 3: completed",
            "task 4: this attempt failed"
        ]
    );
    assert!(board.file("log").starts_with("+\n+\n+\n-\n") && board.file("own") == "done\n");
    let task = async |task_id| board.main().task(task_id).await.unwrap();
    assert!(task(1).await.result.unwrap().text.ends_with("xthe end"));
    assert_eq!(task(2).await.notes[0].text, "the command failed (exit status: 3)\nwhy: (a token)");
    assert!(task(4).await.notes[0].text.contains("the artifact \"none\""));
    assert!(
        task(5).await.state() == TaskState::Pending
            && !board.cluster.folder().join("injected").exists()
    );
}

#[tokio::test]
async fn a_command_is_stopped_when_its_claim_is_lost_or_cannot_be_renewed_or_its_runner_stops() {
    let mut board = Board::start(1).await;
    board.main().create_task("endless").await.unwrap();
    let script = "sleep 600 & echo $! >> pids; wait";
    let runner =
        board.command("work --lease 3s --exec").arg(script).stdout(Stdio::piped()).spawn().unwrap();
    let pid = async |board: &Board, run| {
        board.file_with("pids", run).await.lines().nth(run - 1).unwrap().to_owned()
    };

    let first = pid(&board, 1).await;
    board
        .cluster
        .administrator()
        .tenant("")
        .application("default")
        .release_claim("main", 1)
        .await
        .unwrap();
    has_ended(&first).await;
    let second = pid(&board, 2).await;
    board.cluster.nodes[0].signal(Signal::STOP);
    has_ended(&second).await;
    board.cluster.nodes[0].signal(Signal::CONT);
    let third = pid(&board, 3).await;
    terminate(&runner);
    let output = runner.wait_with_output().await.unwrap();
    has_ended(&third).await;
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "task 1: lost\ntask 1: lost\ntask 1: released\n"
    );
    assert_eq!(board.main().task(1).await.unwrap().state(), TaskState::Pending);
}

#[tokio::test]
async fn a_command_that_does_not_exist_stops_the_runner_and_costs_no_attempt() {
    let board = Board::start(1).await;
    board.main().create_task("first").await.unwrap();
    assert_eq!(
        attempt(&mut board.command("work --exec no-such-program")).await,
        ("task 1: released\n".into(), false)
    );
    assert_eq!(board.main().task(1).await.unwrap().attempts, 0);
}

#[tokio::test]
async fn a_command_can_name_its_own_agent_and_no_other_and_leaves_nothing_running() {
    let board = Board::start(1).await;
    board.main().create_task("first").await.unwrap();
    let script = "sleep 600 & echo $! > pid; blackboard brief --agent cat && ! blackboard brief --agent boss";
    assert_eq!(
        printed(board.command("work --agent cat --count 1 --exec").arg(script)).await,
        "task 1: completed\n"
    );
    assert!(
        board.main().task(1).await.unwrap().result.unwrap().text.starts_with("You are \"cat\"")
    );
    has_ended(&board.file("pid")).await;
}
