//! A supervisor plans, sends three rival workers into forks that they cannot see out of, and merges
//! the winner. Where a real one would be a model, this one calls the same tools from a script.

use anyhow::{Context, Result, ensure};
use blackboard_harness::{Cluster, Mcp, Plan};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/rivals");
const RIVALS: [&str; 3] = ["plain", "formal", "wordy"];

#[tokio::main]
async fn main() -> Result<()> {
    let cluster = Plan::default().start().await?;
    ensure!(blackboard(&cluster, &["deploy", FOLDER])?.status().await?.success());
    let seat = ["mcp", "--agent", "supervisor", "--application", "rivals", "--case", "reply"];
    let mut supervisor = Mcp::start(&mut blackboard(&cluster, &seat)?).await?;

    let steps = ["Hand the draft out", "Compare the replies", "Keep the best"];
    supervisor
        .call("set_plan", json!({"reasoning": "One try may miss the tone.", "tasks": steps}))
        .await?;
    let draft = json!({"path": "reply.txt", "content": "Dear Ann,\nTODO\n", "expected_version": 0});
    supervisor.call("artifact_write", draft).await?;
    let mut workers = Vec::new();
    for rival in RIVALS {
        let fork = format!("reply/{rival}");
        supervisor.call("case_fork", json!({"fork_id": fork})).await?;
        supervisor
            .call("task_create", json!({"case_id": fork, "title": "Finish reply.txt"}))
            .await?;
        workers.push(dispatch(&cluster, rival, &fork)?);
    }
    tick(&mut supervisor, 0, "Each of three rivals has a fork").await?;

    let mut replies = Vec::new();
    for fork in completed_forks(&mut supervisor).await? {
        let reply =
            supervisor.call("artifact_read", json!({"case_id": fork, "path": "reply.txt"})).await?;
        replies.push((reply["content"].as_str().context("it is not text")?.to_owned(), fork));
    }
    let with_a_date = replies.iter().filter(|it| it.0.contains("Friday"));
    let (best, winner) =
        with_a_date.min_by_key(|it| it.0.len()).context("no reply gives a date")?;
    tick(&mut supervisor, 1, &format!("{winner} is the shortest that gives a date")).await?;

    supervisor.call("case_merge", json!({"fork_id": winner})).await?;
    ensure!(
        supervisor.call("artifact_read", json!({"path": "reply.txt"})).await?["content"] == *best
    );
    tick(&mut supervisor, 2, &format!("The reply is {best:?}")).await?;
    for mut worker in workers {
        ensure!(worker.wait().await?.success());
    }
    supervisor.close().await
}

/// The runner has the admin token, and its command gets only the rival's own.
fn dispatch(cluster: &Cluster, rival: &str, fork: &str) -> Result<Child> {
    let work = ["work", fork, "--agent", rival, "--application", "rivals", "--count", "1"];
    Ok(blackboard(cluster, &work)?.args(["--exec", "sh worker.sh"]).current_dir(FOLDER).spawn()?)
}

async fn completed_forks(supervisor: &mut Mcp) -> Result<Vec<Value>> {
    let (mut forks, mut wait) = (Vec::new(), json!({"case_prefix": "reply/", "kinds": ["task"]}));
    while forks.len() < RIVALS.len() {
        let news = supervisor.call("wait", wait).await?;
        for entry in news["entries"].as_array().into_iter().flatten() {
            ensure!(entry["action"] != "fail", "{entry}");
            if entry["state"] == "completed" {
                println!("{} says {}", entry["author"], entry["text"]);
                forks.push(entry["case_id"].clone());
            }
        }
        wait = json!({"cursor": news["cursor"]});
    }
    Ok(forks)
}

async fn tick(supervisor: &mut Mcp, step: u32, summary: &str) -> Result<()> {
    println!("step {step}: {summary}");
    supervisor
        .call("mark_done", json!({"task_index": step, "result_summary": summary}))
        .await
        .map(drop)
}

fn blackboard(cluster: &Cluster, arguments: &[&str]) -> Result<Command> {
    let mut command = cluster.command("blackboard", &cluster.admin_token)?;
    command
        .args(arguments)
        .env_remove("BLACKBOARD_TOKEN")
        .env("BLACKBOARD_ADMIN_TOKEN", cluster.admin_token.reveal());
    Ok(command)
}
