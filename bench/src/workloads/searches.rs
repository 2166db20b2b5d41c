//! Indexing and searching made-up prose, in which a word's frequency falls with its rank as in a real one.

use std::time::Duration;

use anyhow::{Result, ensure};
use blackboard_client::{Client, Code, Observation};
use blackboard_load::{
    Meter, Tasks, USUAL_BYTES,
    figures::{Figures, Latencies, Metric},
};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use itertools::Itertools;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tokio::time::{Instant, sleep};

use super::{Bench, Via, applications::deploy};
use crate::usage;

const VOCABULARY: f64 = 500_000.0;
const CASE_ENTRIES: usize = 100;
const QUERIES: usize = 2000;

impl Bench {
    /// Indexing is timed from the first write until every node can search the last.
    pub(super) async fn search(&mut self, entries: usize) -> Result<Figures> {
        let (pids, cluster) = (self.deployment.pids(), self.cluster()?);
        let (application, agent) = deploy(cluster).await?;
        let token = application.issue_token("agent").await?;
        let nodes = (0..pids.len()).map(|node| cluster.client_of(node, &token)).collect_vec();
        let index_and_search = async {
            let started = Instant::now();
            let cases = stream::iter(0..entries / CASE_ENTRIES).map(|case| write(&agent, case));
            cases.buffer_unordered(8).try_collect::<()>().await?;
            try_join_all(nodes.iter().map(catch_up)).await?;
            let indexed = entries as f64 / started.elapsed().as_secs_f64();
            let mut latencies = Latencies::default();
            for number in 0..QUERIES {
                let (query, started) = (query(number, entries), Instant::now());
                let found = nodes[0].search(&query).await?;
                latencies.record(started.elapsed());
                ensure!(!found.hits.is_empty(), "{query} was written, and is not found");
            }
            Ok(Figures::default()
                .with(Metric::IndexedPerSecond, indexed)
                .with_latencies(&latencies))
        };
        let mut own_mib = 0.0;
        let watch_memory = async {
            loop {
                own_mib = usage::own_memory_mib(&pids)?.max(own_mib);
                sleep(Duration::from_millis(50)).await;
            }
        };
        let figures: Result<Figures> = tokio::select! {
            figures = index_and_search => figures,
            failure = watch_memory => failure,
        };
        Ok(figures?.with(Metric::OwnMemoryMib, own_mib))
    }

    /// One write and the search that finds it count as one.
    pub(super) async fn search_after_write(&mut self) -> Result<Figures> {
        let (meter, mut tasks) = (Meter::default(), Tasks::new());
        let (agent, timer) = (deploy(self.cluster()?).await?.1, meter.clone());
        tasks.spawn(async move {
            for number in 0.. {
                let (case, mark) = (agent.case(number.to_string()), format!("mark{number}"));
                let observation = Observation::new(&mark, &(), &prose(number))?;
                let write_and_find = async {
                    case.publish(0, "1", observation).await?;
                    ensure!(agent.search(&mark).await?.hits.len() == 1, "{mark} is not found");
                    Ok(())
                };
                timer.time(write_and_find).await?;
            }
            Ok(())
        });
        self.window(&meter, tasks).await
    }

    /// An index that was searched lately tries to keep up, on every node.
    pub(super) async fn appends_while_searched(&mut self, agents: usize) -> Result<Figures> {
        let cluster = self.cluster()?;
        let token = cluster.token("searcher").await?;
        for node in 0..cluster.nodes.len() {
            catch_up(&cluster.client_of(node, &token)).await?;
        }
        // The background looks for entries every two seconds, and the window must not miss it.
        self.appends(agents, USUAL_BYTES, Via::Leader).await?;
        self.appends(agents, USUAL_BYTES, Via::Leader).await
    }
}

async fn write(agent: &Client, case: usize) -> Result<()> {
    let observe = |at| Observation::new("read", &(), &prose(case * CASE_ENTRIES + at));
    let changes: Vec<_> = (0..CASE_ENTRIES).map(observe).map_ok(Into::into).try_collect()?;
    Ok(agent.case(case.to_string()).write(changes).expected_revision(0).await.map(drop)?)
}

async fn catch_up(node: &Client) -> Result<()> {
    let started = Instant::now();
    loop {
        match node.search("anything").await {
            Err(it) if it.code() == Code::Unavailable && started.elapsed().as_secs() < 3600 => {}
            outcome => return Ok(outcome.map(drop)?),
        }
    }
}

/// The same number gives the same text.
fn prose(number: usize) -> String {
    let (mut random, mut text) = (SmallRng::seed_from_u64(number as u64), String::new());
    while text.len() < USUAL_BYTES {
        let mut rank = VOCABULARY.powf(random.random()) as usize;
        while rank > 0 {
            text.extend([b"bdfgklmnprstvz"[rank % 14], b"aeiou"[rank / 14 % 5]].map(char::from));
            rank /= 70;
        }
        text.push(' ');
    }
    text
}

/// One to four words in a row from some entry, however common. Every fifth query is a phrase.
fn query(number: usize, entries: usize) -> String {
    let words = prose(number * 7919 % entries).split(' ').take(1 + number % 4).join(" ");
    if number.is_multiple_of(5) { format!("\"{words}\"") } else { words }
}
