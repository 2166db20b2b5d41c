//! What is measured, and the target for each figure.

use std::time::Duration;

use anyhow::Context;
use blackboard_harness::Signal;
use blackboard_load::{
    USUAL_BYTES,
    figures::Metric::{self, *},
};
use itertools::Itertools;
use serde::Serialize;

use self::Target::{AtLeast, AtMost, Times};
use crate::{
    systems::System::{self, *},
    workloads::{Drive, Via},
};

/// The peers that sync before they acknowledge. The better of them is "the best peer".
pub const BEST_PEER: &[System] = &[Etcd, Nats];
const SYNCED: &[System] = &[Blackboard, Etcd, Nats];
const ALL: &[System] = &[Blackboard, Etcd, Nats, NatsUnsynced];

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// This many times as good as the best of these systems.
    Times(f64, &'static [System]),
    AtMost(f64),
    AtLeast(f64),
}

pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    pub drive: Drive,
    pub systems: &'static [System],
    pub targets: Vec<(Metric, Target)>,
    /// It takes minutes and many GB, so it runs once, and only when it is named.
    pub endurance: bool,
    /// With TLS for clients, and mutual TLS between peers.
    pub tls: bool,
}

impl Workload {
    fn new(name: &'static str, title: &'static str, drive: Drive) -> Self {
        let targets = vec![(MemoryMib, AtMost(256.0))];
        Self { name, title, drive, systems: SYNCED, targets, endurance: false, tls: false }
    }

    fn target(mut self, metric: Metric, target: Target) -> Self {
        self.targets.push((metric, target));
        self
    }

    fn times_best_peer(self, metric: Metric, ratio: f64) -> Self {
        self.target(metric, Times(ratio, BEST_PEER))
    }

    fn on(self, systems: &'static [System]) -> Self {
        Self { systems, ..self }
    }

    fn endurance(self) -> Self {
        Self { endurance: true, ..self.on(&[Blackboard]) }
    }
}

/// The workloads with these names, or with no names the usual ones.
pub fn select(names: &[String]) -> anyhow::Result<Vec<Workload>> {
    if names.is_empty() {
        return Ok(all().filter(|workload| !workload.endurance).collect());
    }
    let unknown =
        |name| format!("no workload is named {name:?}: {}", all().map(|it| it.name).join(", "));
    names
        .iter()
        .map(|name| all().find(|it| it.name == name).with_context(|| unknown(name)))
        .collect()
}

fn all() -> impl Iterator<Item = Workload> {
    let new = Workload::new;
    let appends = |agents| Drive::Appends { agents, bytes: USUAL_BYTES, via: Via::Leader };
    let sized = |bytes| Drive::Appends { agents: 64, bytes, via: Via::Leader };
    let routed = |via| Drive::Appends { agents: 64, bytes: USUAL_BYTES, via };
    let level = |name, title, drive| new(name, title, drive).times_best_peer(PerSecond, 1.0);
    let tool = |name, title, over_stdio| {
        new(name, title, Drive::Tool { over_stdio }).on(&[Blackboard]).target(AddedMs, AtMost(1.0))
    };
    // The pages of an index's files count as resident, and the kernel can take them back.
    let search = |name, title, entries| Workload {
        targets: vec![(P50Ms, AtMost(20.0)), (OwnMemoryMib, AtMost(256.0))],
        ..new(name, title, Drive::Search { entries }).endurance()
    };
    let erasure = |name, title, entries| {
        let workload = new(name, title, Drive::Erase { entries }).endurance();
        workload.target(CaseErasureS, AtMost(60.0)).target(Elections, AtMost(0.0))
    };
    [
        new("append-64", "Appends, 64 agents", appends(64))
            .on(ALL)
            .times_best_peer(PerSecond, 2.0)
            .times_best_peer(P99Ms, 1.0),
        new("append-1024", "Appends, 1,024 agents", appends(1024))
            .on(ALL)
            .times_best_peer(PerSecond, 2.0)
            .target(PerSecond, Times(1.0, &[NatsUnsynced]))
            .times_best_peer(P99Ms, 1.0),
        new("append-1", "Appends, one agent", appends(1))
            .on(ALL)
            .times_best_peer(P50Ms, 2.0)
            .times_best_peer(P99Ms, 2.0),
        new("read", "Reads, 256 agents", Drive::Reads { agents: 256 })
            .target(PerSecond, Times(4.0, &[Etcd])),
        new("wake-up", "Publish to wake-up", Drive::WakeUp)
            .times_best_peer(P50Ms, 2.0)
            .times_best_peer(P99Ms, 2.0),
        new("race", "64 agents on one case", Drive::Race { agents: 64 })
            .times_best_peer(PerSecond, 2.0),
        new(
            "fan-out",
            "Deliveries, 1,000 subscribers on 10 connections",
            Drive::FanOut { subscribers: 1000, hosts: 10 },
        )
        .times_best_peer(PerSecond, 2.0),
        new("kill", "Leader killed", Drive::Stop(Signal::KILL))
            .target(PauseMs, Times(2.0, &[Etcd])),
        new("terminate", "Leader stopped with SIGTERM", Drive::Stop(Signal::TERM))
            .target(PauseMs, AtMost(100.0))
            .target(FailedCalls, AtMost(0.0)),
        Workload { tls: true, ..level("tls", "Appends, over TLS", appends(64)) },
        level("small", "Appends of 100 bytes", sized(100)),
        level("large", "Appends of 8 KiB", sized(8 << 10)),
        level("connections", "Appends, 64 connections", routed(Via::OwnConnections)),
        level(
            "scatter",
            "Deliveries, 250 subscribers, a connection each",
            Drive::FanOut { subscribers: 250, hosts: 250 },
        ),
        level("unary", "Appends, unary gRPC", routed(Via::Unary)),
        level("follower", "Appends to a follower", routed(Via::Follower)),
        level(
            "idle",
            "Appends, 10,000 idle subscribers",
            Drive::Idle { subscribers: 10_000, agents: 64 },
        ),
        new("evidence", "Capture and publish, 64 agents", Drive::Evidence { agents: 64 })
            .on(&[Blackboard]),
        new("versions", "Versioned writes, 64 agents", routed(Via::Versioned))
            .on(&[Blackboard, Etcd])
            .target(PerSecond, Times(2.0, &[Etcd])),
        new(
            "newest",
            "Reads of the newest of 100,000 versions",
            Drive::Newest { versions: 100_000 },
        )
        .on(&[Blackboard])
        .target(OfFewPercent, AtLeast(90.0)),
        new(
            "forks",
            "Forking 10,000 artifacts, and merging 100",
            Drive::Forks { artifacts: 10_000 },
        )
        .on(&[Blackboard])
        .target(PauseMs, AtMost(50.0)),
        new("work", "Claim and complete, 64 workers", Drive::Work { workers: 64 })
            .times_best_peer(PerSecond, 2.0),
        new(
            "long-queue",
            "Claim, complete and add, 100,000 pending",
            Drive::LongQueue { pending: 100_000 },
        )
        .on(&[Blackboard])
        .target(OfFewPercent, AtLeast(90.0)),
        new("stampede", "One task for 1,000 waiting workers", Drive::Stampede { workers: 1000 })
            .on(&[Blackboard])
            .target(ClaimsPerTask, AtMost(3.0)),
        new("http", "Appends, HTTP and JSON", routed(Via::Json))
            .on(&[Blackboard, Etcd])
            .target(PerSecond, Times(2.0, &[Etcd])),
        new("command", "One read by the command line", Drive::Command)
            .on(&[Blackboard, Etcd])
            .target(P50Ms, Times(1.0, &[Etcd])),
        new("python", "Appends, 64 asyncio agents", Drive::Python { agents: 64 })
            .on(&[Blackboard, Nats])
            .target(PerSecond, Times(2.0, &[Nats])),
        tool("mcp", "One read by `blackboard mcp`", true),
        tool("mcp-http", "One read by `/mcp`", false),
        new("find", "Write, then find it", Drive::SearchAfterWrite).on(&[Blackboard]),
        new(
            "searched",
            "Appends, 64 agents, every node searched lately",
            Drive::AppendsWhileSearched { agents: 64 },
        )
        .on(&[Blackboard]),
        search("search-few", "Searching 100,000 entries", 100_000),
        search("search", "Searching a million entries", 1_000_000),
        erasure("erase", "Erasing a million entries", 1_000_000),
        erasure("erase-more", "Erasing ten million entries", 10_000_000),
        new("backup", "Operating on 200 MB", Drive::Operate { entries: 300_000 }).endurance(),
        new("backup-more", "Operating on 2 GB", Drive::Operate { entries: 3_000_000 }).endurance(),
        new(
            "endurance",
            "10 million entries, and ten minutes",
            Drive::Endure { entries: 10_000_000, time: Duration::from_secs(600) },
        )
        .endurance()
        .target(SlowestTenthPercent, AtLeast(75.0))
        .target(RestartMs, AtMost(5000.0))
        .target(Elections, AtMost(0.0)),
    ]
    .into_iter()
}
