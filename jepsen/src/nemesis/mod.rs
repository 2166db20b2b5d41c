//! Does to the cluster what the schedule says, and notes whether each fault took effect.
//!
//! It also starts any node that has stopped, as an orchestrator would.

mod clock;
mod damage;
mod disks;
mod members;
mod network;
mod nodes;
mod schedule;

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, ensure};
use blackboard_harness::{Cluster, Plan, Proxy};
use futures::future::{join_all, try_join_all};
use itertools::Itertools;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
pub use schedule::{Family, Fault, Step};
use serde::Serialize;
use tokio::time::{sleep, timeout};

use self::{clock::WrongClock, disks::Disks, members::Operator, schedule::Dice};
use crate::{history::Micros, run::Trial, workload::Recorder};

const TICK: Duration = Duration::from_millis(20);
/// A paused node never answers, and must not hold the schedule up.
const PROBE: Duration = Duration::from_millis(150);
const RESTART_PAUSE: Micros = 200_000;

/// A step as it went.
#[derive(Clone, Debug, Serialize)]
pub struct Episode {
    pub step: Step,
    /// The nodes that it struck.
    pub nodes: Vec<usize>,
    pub detail: String,
    pub took_effect: bool,
    /// A count from before the fault, which its effect raises.
    #[serde(skip)]
    baseline: u64,
}

/// What is known of the processes.
#[derive(Clone, Default)]
pub struct Health {
    pub episodes: Vec<Episode>,
    /// How nodes ended that no fault gave a reason to.
    pub crashes: Vec<String>,
    pub peak_memory_mib: u64,
}

pub struct Nemesis {
    pub cluster: Cluster,
    /// The proxies through which clients reach each node.
    pub gates: Vec<Proxy>,
    /// Declared after the cluster, so that its nodes are gone before their disks.
    disks: Option<Disks>,
    clock: Option<WrongClock>,
    steps: Vec<Step>,
    /// The one node whose files are damaged, wiped or removed. Damage may lie unnoticed, so a second
    /// could be too many.
    unlucky: usize,
    /// How long its log was when it was first damaged.
    damaged_since: Option<usize>,
    /// The nodes that a fault keeps from starting.
    held_down: BTreeSet<usize>,
    full: Option<usize>,
    operator: Operator,
    last_restart: Micros,
    pub health: Health,
}

impl Nemesis {
    pub async fn start(trial: &Trial) -> Result<Self> {
        let Trial { nodes, faults, program, .. } = trial;
        let mut dice = Dice::seed_from_u64(trial.seed);
        let plan = Plan {
            nodes: *nodes,
            snapshot_every: Some("128KiB"),
            proxied: true,
            tls: true,
            program: program.clone(),
            ..Plan::default()
        };
        let mut cluster = plan.prepare().await?;
        let [unlucky, mistimed] = [(); 2].map(|()| dice.random_range(0..*nodes));
        let needs = |need: fn(Fault) -> bool| faults.iter().copied().any(need);
        let gates = cluster.nodes.iter().map(|node| Proxy::start(vec![node.client_address]));
        let mut nemesis = Self {
            gates: try_join_all(gates).await?,
            disks: needs(Fault::needs_disks)
                .then(|| Disks::mount(&mut cluster.nodes))
                .transpose()?,
            clock: needs(|fault| fault.family() == Family::Clock)
                .then(|| WrongClock::install(&mut cluster, mistimed))
                .transpose()?,
            operator: Operator::new(&cluster, unlucky),
            cluster,
            steps: schedule::schedule(faults, trial.duration, &mut dice),
            unlucky,
            held_down: BTreeSet::new(),
            damaged_since: None,
            full: None,
            last_restart: 0,
            health: Health::default(),
        };
        ensure!(
            !nemesis.steps.is_empty(),
            "no fault fits in {:?}; give it 10s or more",
            trial.duration
        );
        nemesis.cluster.start().await?;
        Ok(nemesis)
    }

    /// Every fault is healed when this returns.
    pub async fn strike(&mut self, recorder: &Recorder, duration: Duration) -> Result<()> {
        let mut steps = std::mem::take(&mut self.steps).into_iter().peekable();
        let mut active = Vec::<Episode>::new();
        while recorder.now() < duration.as_micros() as u64 || steps.len() + active.len() > 0 {
            let now = recorder.now();
            for mut episode in active.extract_if(.., |it| it.step.until <= now).collect_vec() {
                self.end(&mut episode)?;
                self.health.episodes.push(episode);
            }
            let is_free =
                |step: &Step| active.iter().all(|it| it.step.fault.family() != step.fault.family());
            if let Some(step) = steps.next_if(|step| step.from <= now && is_free(step)) {
                // A step that starts late still lasts as long as it was meant to.
                let mut episode = self.begin(step).await?;
                let from = recorder.now();
                episode.step = Step { from: now, until: from + step.until - step.from, ..step };
                active.push(episode);
            }
            for episode in &mut active {
                match episode.step.fault {
                    Fault::Flap => self.flap(episode, now),
                    Fault::ClockSeconds | Fault::ClockYears => self.watch_clock(episode).await,
                    _ => {}
                }
            }
            self.tend(recorder).await?;
        }
        self.health.episodes.sort_by_key(|episode| episode.step.from);
        Ok(())
    }

    /// Lets a moment pass, and starts the nodes that have stopped.
    pub async fn tend(&mut self, recorder: &Recorder) -> Result<()> {
        sleep(TICK).await;
        if recorder.now() < self.last_restart + RESTART_PAUSE {
            return Ok(());
        }
        self.last_restart = recorder.now();
        for (index, node) in self.cluster.nodes.iter_mut().enumerate() {
            if node.is_running() {
                let memory = node.peak_memory_mib().unwrap_or(0);
                self.health.peak_memory_mib = self.health.peak_memory_mib.max(memory);
            } else if !self.held_down.contains(&index) {
                // A node that the nemesis killed has no process left to ask.
                if let Ok(status) = node.exit().await {
                    let last_words = node.log().lines().tail(3).join("\n");
                    let is_full = self.full == Some(index) && last_words.contains(nodes::NO_SPACE);
                    let is_damaged = index == self.unlucky
                        && self.damaged_since.is_some()
                        && last_words.contains("damaged");
                    if !(status.success() || status.code().is_some() && (is_full || is_damaged)) {
                        self.health
                            .crashes
                            .push(format!("{} ended with {status}: {last_words}", node.name));
                    }
                }
                node.start()?;
            }
            self.clock.iter_mut().for_each(|clock| clock.note_process(index, node));
        }
        Ok(())
    }

    /// What nodes logged that gave up their store with no damage done to it.
    pub fn needless_losses(&self) -> Vec<String> {
        let mut losses = Vec::new();
        for (index, node) in self.cluster.nodes.iter().enumerate() {
            let mut log = node.log();
            log.truncate(self.damaged_since.filter(|_| index == self.unlucky).unwrap_or(log.len()));
            losses.extend(
                log.lines().filter(|line| line.contains("the store is lost")).map(String::from),
            );
        }
        losses
    }

    async fn begin(&mut self, step: Step) -> Result<Episode> {
        let mut dice = Dice::seed_from_u64(step.seed);
        let mut nodes = (0..self.cluster.nodes.len()).collect_vec();
        nodes.shuffle(&mut dice);
        // Most faults say more when they strike the leader, so it often comes first.
        if dice.random() || step.fault == Fault::IsolatedLeader {
            let leader = self.leader().await;
            nodes.sort_by_key(|&node| Some(node) != leader);
        }
        let mut episode =
            Episode { step, nodes, detail: String::new(), took_effect: false, baseline: 0 };
        match step.fault.family() {
            Family::Network => self.begin_in_network(&mut episode, &mut dice),
            Family::Node => self.begin_on_nodes(&mut episode, &mut dice),
            Family::Members => self.begin_on_members(&mut episode),
            Family::Clock => self.shift_clock(&mut episode, &mut dice),
        }?;
        Ok(episode)
    }

    fn end(&mut self, episode: &mut Episode) -> Result<()> {
        match episode.step.fault.family() {
            Family::Network => self.end_in_network(episode),
            Family::Node => self.end_on_nodes(episode),
            Family::Members => self.end_on_members(episode),
            Family::Clock => self.clock.iter().try_for_each(|clock| clock.shift(0)),
        }
    }

    async fn leader(&self) -> Option<usize> {
        let claims = self.cluster.nodes.iter().map(|node| timeout(PROBE, node.leading_term()));
        let terms = join_all(claims).await.into_iter().map(|term| term.ok().flatten());
        terms.enumerate().filter(|it| it.1.is_some()).max_by_key(|it| it.1).map(|it| it.0)
    }
}
