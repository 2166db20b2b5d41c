//! The clients. Three applications in two tenants use the same names for their agents, cases and
//! operations. In each, writers contend for two cases at a time, while others read and subscribe.
//!
//! Each node has clients of its own with retries off, since a retry can hide a node's lie.

mod administrator;
mod callers;
mod editors;
mod mail;
mod payload;
mod space;
mod subscribers;
mod workers;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, Instant, UNIX_EPOCH},
};

use anyhow::Result;
use blackboard_client::Token;
use blackboard_harness::{Cluster, Proxy};
use futures::future::try_join_all;
use itertools::Itertools;
use parking_lot::Mutex;
use rand::{SeedableRng, rngs::StdRng};
use tokio::task::JoinSet;

use self::{
    administrator::Administrator,
    callers::Caller,
    editors::Editors,
    mail::Mailers,
    space::Space,
    workers::{WORKERS, Workers},
};
use crate::history::{Fact, Feed, History, Micros, Operation, Scope};

/// How long a call with retries keeps trying. One without gets a third of that.
pub const DEADLINE: Duration = Duration::from_secs(3);

pub struct Workload {
    pub recorder: Arc<Recorder>,
    pub administrator: Arc<Administrator>,
    pub editors: Arc<Editors>,
    pub workers: Arc<Workers>,
    pub mailers: Arc<Mailers>,
    spaces: Vec<Arc<Space>>,
    callers: JoinSet<()>,
    subscribers: JoinSet<()>,
}

pub struct Recorder {
    began: Instant,
    epoch_ms: u64,
    last_number: AtomicU64,
    stopping: AtomicBool,
    operations: Mutex<Vec<Operation>>,
    feeds: Mutex<Vec<Feed>>,
}

impl Recorder {
    pub fn now(&self) -> Micros {
        self.began.elapsed().as_micros() as u64
    }

    /// A number that the run has not used.
    fn fresh(&self) -> u64 {
        self.last_number.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn goes_on(&self) -> bool {
        !self.stopping.load(Ordering::Relaxed)
    }
}

impl Workload {
    /// `gates` stand before the nodes' client ports.
    pub async fn start(
        cluster: &Cluster,
        gates: &[Proxy],
        seed: u64,
        duration: Duration,
    ) -> Result<Self> {
        let spaces = Space::create_all(&cluster.administrator()).await?;
        let urls = gates.iter().map(|it| format!("https://{}", it.address)).collect_vec();
        let administrator = Administrator::new(cluster, urls.clone()).await?;
        let editors = Editors::new(cluster).await?;
        let mut seeds = StdRng::seed_from_u64(seed);
        let (workers, mailers) =
            (Workers::new(cluster, duration, &mut seeds).await?, Mailers::new(cluster).await?);
        let recorder = Arc::new(Recorder {
            epoch_ms: UNIX_EPOCH.elapsed()?.as_millis() as u64,
            began: Instant::now(),
            last_number: AtomicU64::default(),
            stopping: AtomicBool::default(),
            operations: Mutex::default(),
            feeds: Mutex::default(),
        });
        let connect = |node: Option<usize>, token: &Token| match node {
            None => cluster.client_at(&urls.join(","), token).with_deadline(DEADLINE),
            Some(node) => {
                cluster.client_at(&urls[node], token).with_deadline(DEADLINE / 3).without_retries()
            }
        };
        let (mut callers, mut subscribers) = (JoinSet::new(), JoinSet::new());
        let routes = [None, None].into_iter().chain((0..gates.len()).map(Some));
        for (space, (index, node)) in spaces.iter().cartesian_product(routes.clone().enumerate()) {
            let agent = index % space.tokens.len();
            let client = connect(node, &space.tokens[agent]);
            let caller =
                Caller { client, node, agent, space: space.clone(), recorder: recorder.clone() };
            let mut dice = || StdRng::from_rng(&mut seeds);
            callers.spawn(caller.clone().keep_writing(dice()));
            callers.spawn(caller.clone().keep_reading(dice()));
            match index {
                0 => subscribers.spawn(caller.follow(Scope::Everything, dice())),
                1 => callers.spawn(caller.follow_cases(dice())),
                _ => subscribers.spawn(caller.follow(Scope::OddCases, dice())),
            };
        }
        for ((agent, token), node) in editors.tokens.iter().enumerate().zip(routes.clone().cycle())
        {
            let (client, dice) = (connect(node, token), StdRng::from_rng(&mut seeds));
            callers.spawn(editors.clone().keep_editing(recorder.clone(), client, agent, dice));
        }
        let hosts: Vec<_> = routes.clone().map(|node| connect(node, &workers.token)).collect();
        for client in hosts.into_iter().cycle().take(WORKERS) {
            subscribers.spawn(workers.clone().keep_working(
                recorder.clone(),
                client,
                StdRng::from_rng(&mut seeds),
            ));
        }
        for ((agent, token), node) in mailers.tokens.iter().enumerate().zip(routes.skip(1)) {
            let (client, [a, b]) =
                (connect(node, token), [(); 2].map(|()| StdRng::from_rng(&mut seeds)));
            callers.spawn(mailers.clone().keep_sending(recorder.clone(), client.clone(), a));
            subscribers.spawn(mailers.clone().keep_receiving(client, agent, b));
        }
        callers.spawn(administrator.clone().keep_acting(recorder.clone()));
        Ok(Self {
            recorder,
            administrator,
            editors,
            workers,
            mailers,
            spaces,
            callers,
            subscribers,
        })
    }

    /// Lets the calls under way end. The lasting subscribers, the workers and the recipients go on.
    pub async fn stop_calling(&mut self) -> Result<()> {
        self.recorder.stopping.store(true, Ordering::Relaxed);
        while let Some(ended) = self.callers.join_next().await {
            ended?;
        }
        Ok(())
    }

    /// Whether an append has gone through `node` since `time`.
    pub fn has_written(&self, node: usize, time: Micros) -> bool {
        let operations = self.recorder.operations.lock();
        let mut recent = operations.iter().rev().take_while(|it| it.end > time);
        recent.any(|it| it.node == Some(node) && it.start > time && it.receipt().is_some())
    }

    /// Every entry, as one node has it, in the order of spaces and positions.
    pub async fn read_replica(&self, cluster: &Cluster, node: usize) -> Result<Vec<Fact>> {
        let read = |space: &'_ Arc<Space>| {
            payload::read_all(cluster.client_of(node, &space.tokens[0]).with_deadline(DEADLINE))
        };
        Ok(try_join_all(self.spaces.iter().map(read)).await?.concat())
    }

    pub fn subscribers_have(&self, facts: &[Fact]) -> bool {
        let is_done = |feed: &Feed| {
            let last = facts.iter().rfind(|fact| feed.covers(fact));
            feed.error.is_some() || feed.deliveries.last().map(|it| &it.1) == last
        };
        self.recorder.feeds.lock().iter().filter(|feed| feed.is_lasting()).all(is_done)
    }

    pub async fn finish(mut self) -> History {
        self.subscribers.shutdown().await;
        History {
            epoch_ms: self.recorder.epoch_ms,
            operations: std::mem::take(&mut self.recorder.operations.lock()),
            feeds: std::mem::take(&mut self.recorder.feeds.lock()),
            edits: std::mem::take(&mut self.editors.edits.lock()),
            told: std::mem::take(&mut self.workers.told.lock()),
            post: std::mem::take(&mut self.mailers.post.lock()),
        }
    }
}
