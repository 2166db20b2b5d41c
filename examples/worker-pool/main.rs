//! A pool of worker processes adds up numbers along a tree of tasks. Meanwhile one worker is killed,
//! one is frozen past its lease, and the leader is killed.

mod worker;

use std::{env, process::Stdio};

use anyhow::{Context, Result, ensure};
use blackboard_client::{Case, NewTask, TaskAction, Token, TryStreamExt};
use blackboard_harness::{Cluster, PATIENCE, Plan, Signal};
use rustix::process::{Pid, kill_process};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
    time::timeout,
};

const CASE: &str = "sums";
const NUMBERS: u64 = 16;

struct Worker {
    process: Child,
    says: Lines<BufReader<ChildStdout>>,
}

#[tokio::main]
async fn main() -> Result<()> {
    if env::args().nth(1).as_deref() == Some("worker") {
        return Ok(worker::run(CASE).await?);
    }
    let mut cluster = Plan::default().start().await?;
    let case = cluster.client(&cluster.token("lead").await?).with_deadline(PATIENCE).case(CASE);
    let (last, token) = (plan(&case).await?, cluster.token("worker").await?);

    let mut dead = Worker::start(&cluster, &token)?;
    println!("worker      {}, and was killed", dead.signal_at_work(Signal::KILL).await?);
    let mut frozen = Worker::start(&cluster, &token)?;
    println!("worker      {}, and was frozen", frozen.signal_at_work(Signal::STOP).await?);
    let _pool = (0..4).map(|_| Worker::start(&cluster, &token)).collect::<Result<Vec<_>>>()?;
    let leader = cluster.leader().await?;
    cluster.nodes[leader].kill();
    println!("cluster     killed the leader, while four more workers set to work");

    let total = case.artifact(worker::result_of(last));
    timeout(2 * PATIENCE, total.subscribe(0).try_next()).await??;
    frozen.signal(Signal::CONT)?;
    let woke = timeout(PATIENCE, frozen.says.next_line()).await??.unwrap_or_default();
    ensure!(woke.starts_with("lost"), "the frozen worker said {woke:?}");
    println!("worker      woke up, and found that it had {woke}");

    let entries = case.read_all().await?;
    let count = |action| {
        entries
            .iter()
            .filter_map(|it| it.task()?.update.as_ref())
            .filter(|it| it.action() == action)
            .count()
    };
    let (tasks, total) =
        (count(TaskAction::Create), total.read().await?.into_value().parse::<u64>()?);
    ensure!(count(TaskAction::Complete) == tasks && total == (1..=NUMBERS).sum::<u64>());
    println!(
        "\nThe sum is {total}. Each of {tasks} tasks was completed once, and {} claims lapsed.",
        count(TaskAction::Lapse)
    );
    Ok(())
}

/// A task for each number, and one for each pair of tasks, up to the last.
async fn plan(case: &Case) -> Result<u64> {
    let mut level = Vec::new();
    for number in 1..=NUMBERS {
        let task = NewTask { description: number.to_string(), .."count".into() };
        level.push(case.create_task(task).await?.revision);
    }
    while level.len() > 1 {
        let depends_on = level.drain(..2).collect();
        level.push(case.create_task(NewTask { depends_on, .."add".into() }).await?.revision);
    }
    Ok(level[0])
}

impl Worker {
    fn start(cluster: &Cluster, token: &Token) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command
            .arg("worker")
            .env("BLACKBOARD_URL", cluster.urls())
            .env("BLACKBOARD_TOKEN", token.reveal());
        let mut process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let says = BufReader::new(process.stdout.take().context("it has a pipe")?).lines();
        Ok(Self { process, says })
    }

    /// Returns what it had just said.
    async fn signal_at_work(&mut self, signal: Signal) -> Result<String> {
        let claimed = timeout(PATIENCE, self.says.next_line()).await??.context("a worker ended")?;
        self.signal(signal).map(|()| claimed)
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        let pid =
            self.process.id().and_then(|it| Pid::from_raw(it as i32)).context("a worker ended")?;
        Ok(kill_process(pid, signal)?)
    }
}
