//! Thirty-two workers under one name, and a graph of a thousand tasks. Now and then a worker dies with
//! its task, or pauses past its lease and then goes on as if it still held it.
//!
//! Each write under a claim names that claim in its operation ID, so the case shows who made it.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use blackboard_client::{
    Client, Entry, Expect, Holding, Limits, NewTask, TaskQuery, TaskState, Token, TryStreamExt,
};
use blackboard_harness::Cluster;
use itertools::Itertools;
use parking_lot::Mutex;
use rand::{RngExt, rngs::StdRng};
use tokio::time::sleep;

use super::{DEADLINE, Recorder};
use crate::history::Told;

pub const WORKERS: usize = 32;
const TASKS: u64 = 1000;
/// A task depends on up to three of this many before it.
const REACH: u64 = 300;
const LEASE: Duration = Duration::from_secs(2);
const CASE: &str = "graph";

pub struct Workers {
    pub token: Token,
    /// How long a task takes, so that the graph lasts for most of the trial.
    work: Duration,
    pub told: Mutex<Vec<Told>>,
}

impl Workers {
    pub async fn new(
        cluster: &Cluster,
        duration: Duration,
        dice: &mut StdRng,
    ) -> Result<Arc<Self>> {
        let application = cluster.administrator().tenant("").application("working");
        application.create(Limits { page_entries: Some(1000), ..Limits::default() }).await?;
        let token = application.issue_token("worker").await?;
        let mut task = |task_id: u64| {
            let count = dice.random_range(0..4).min(task_id - 1);
            let depends_on = (0..count)
                .map(|_| dice.random_range(task_id.saturating_sub(REACH).max(1)..task_id))
                .collect();
            let priority = Some(dice.random_range(0..5));
            NewTask { depends_on, priority, max_attempts: Some(u32::MAX), .."task".into() }.into()
        };
        for ids in (1..=TASKS).collect_vec().chunks(100) {
            cluster.client(&token).case(CASE).write(ids.iter().copied().map(&mut task)).await?;
        }
        let work = duration * WORKERS as u32 / TASKS as u32 / 3;
        Ok(Arc::new(Self { token, work, told: Mutex::default() }))
    }

    /// After the faults it neither dawdles nor pauses.
    pub async fn keep_working(
        self: Arc<Self>,
        recorder: Arc<Recorder>,
        client: Client,
        mut dice: StdRng,
    ) {
        loop {
            let Ok(Some(claim)) = client.case(CASE).claim().lease(LEASE).wait(DEADLINE).await
            else {
                continue;
            };
            let (task_id, revision) = (claim.token().task_id, claim.token().revision);
            self.told.lock().push(Told::Claimed { task_id, revision });
            match dice.random_range(0..50) {
                _ if !recorder.goes_on() => self.finish(&client, &claim).await,
                0 => drop(claim.detach()),
                1 => {
                    let paused = client.holding(claim.detach());
                    sleep(dice.random_range(LEASE..2 * LEASE)).await;
                    self.finish(&client, &paused).await;
                }
                _ => {
                    sleep(dice.random_range(Duration::ZERO..2 * self.work)).await;
                    self.finish(&client, &claim).await;
                }
            }
        }
    }

    async fn finish(&self, client: &Client, held: &Holding) {
        let (task_id, claim) = (held.token().task_id, held.token().revision);
        let result =
            client.case(CASE).artifact(task_id.to_string()).write(Expect::Anything, "result");
        for (write, name) in
            [(result.under(held.token()), "result"), (held.complete("done"), "end")]
        {
            let operation_id = format!("{task_id} {claim} {name}");
            let told = match write.operation_id(&operation_id).await {
                Ok(_) => Told::Recorded { operation_id },
                Err(error) if error.may_have_applied() => continue,
                Err(error) => Told::Refused { operation_id, code: error.code() },
            };
            self.told.lock().push(told);
        }
    }

    pub async fn are_done(&self, cluster: &Cluster) -> bool {
        let query = TaskQuery { states: vec![TaskState::Completed.into()], ..TaskQuery::default() };
        let done = self.reader(cluster).case(CASE).tasks(query).try_collect::<Vec<_>>().await;
        done.is_ok_and(|it| it.len() as u64 == TASKS)
    }

    pub async fn read_log(&self, cluster: &Cluster) -> Result<Vec<Entry>> {
        Ok(self.reader(cluster).case(CASE).read_all().await?)
    }

    fn reader(&self, cluster: &Cluster) -> Client {
        cluster.client(&self.token).with_deadline(DEADLINE)
    }
}
