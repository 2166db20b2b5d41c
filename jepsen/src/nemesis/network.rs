//! Faults between peers, and between a node and its clients.

use std::{process::Command, time::Duration};

use anyhow::{Context, Result};
use blackboard_harness::{Flow, Proxy};
use itertools::Itertools;
use rand::{RngExt, SeedableRng, seq::SliceRandom};

use super::{Episode, Fault, Nemesis, schedule::Dice};
use crate::{history::Micros, host::privileged};

const FLAP_EVERY: Micros = 400_000;
const TABLE: &str = "inet blackboard_faults";

impl Nemesis {
    pub(super) fn begin_in_network(&self, episode: &mut Episode, dice: &mut Dice) -> Result<()> {
        let (all, half) = (episode.nodes.clone(), episode.nodes.len() / 2);
        episode.baseline = self.hindered();
        let struck = match episode.step.fault {
            Fault::Partition => self.separate(&all[..half], &all[half..]),
            Fault::IsolatedLeader => self.separate(&all[..1], &all[1..]),
            Fault::Bridge => self.separate(&all[..half], &all[half + 1..]),
            Fault::OneWay => {
                let deaf = dice.random();
                episode.detail = if deaf { "it cannot hear" } else { "it cannot send" }.into();
                for &other in &all[1..] {
                    let (from, to) = if deaf { (other, all[0]) } else { (all[0], other) };
                    self.cluster.set_flow(from, to, Flow::Blocked);
                }
                1
            }
            Fault::Delay => {
                for &(from, to) in self.cluster.links.keys() {
                    let delay = Duration::from_millis(dice.random_range(1..150));
                    self.cluster.set_flow(from, to, Flow::Delayed(delay));
                }
                all.len()
            }
            Fault::Loss => {
                let percent = dice.random_range(3..25);
                episode.detail = format!("{percent}%");
                self.drop_packets(percent)?;
                all.len()
            }
            Fault::DroppedReplies => {
                self.gates[all[0]].set_replies(Flow::Blocked);
                1
            }
            Fault::Flap => all.len(),
            other => unreachable!("{other} is no fault of the network"),
        };
        episode.nodes.truncate(struck);
        Ok(())
    }

    pub(super) fn flap(&self, episode: &Episode, now: Micros) {
        let round = (now - episode.step.from) / FLAP_EVERY;
        let mut nodes = episode.nodes.clone();
        nodes.shuffle(&mut Dice::seed_from_u64(episode.step.seed ^ round));
        let minority = &nodes[..nodes.len() / 2];
        for &(from, to) in self.cluster.links.keys() {
            let together = minority.contains(&from) == minority.contains(&to);
            self.cluster.set_flow(from, to, if together { Flow::Open } else { Flow::Blocked });
        }
    }

    pub(super) fn end_in_network(&self, episode: &mut Episode) -> Result<()> {
        episode.took_effect = match episode.step.fault {
            Fault::Loss => stop_dropping_packets()? > 0,
            _ => self.hindered() > episode.baseline,
        };
        // What was held back is lost with its connection, or else arrives late.
        match episode.step.fault {
            Fault::DroppedReplies => self.gates[episode.nodes[0]].sever(),
            _ if episode.step.seed.is_multiple_of(3) => {
                self.cluster.links.values().for_each(Proxy::sever);
            }
            _ => {}
        }
        for proxy in self.proxies() {
            proxy.set_requests(Flow::Open);
            proxy.set_replies(Flow::Open);
        }
        Ok(())
    }

    /// Returns the size of the first side.
    fn separate(&self, side: &[usize], other_side: &[usize]) -> usize {
        for (&a, &b) in side.iter().cartesian_product(other_side) {
            self.cluster.set_flow(a, b, Flow::Blocked);
            self.cluster.set_flow(b, a, Flow::Blocked);
        }
        side.len()
    }

    fn proxies(&self) -> impl Iterator<Item = &Proxy> {
        self.cluster.links.values().chain(&self.gates)
    }

    fn hindered(&self) -> u64 {
        self.proxies().map(Proxy::hindered).sum()
    }

    fn drop_packets(&self, percent: u32) -> Result<()> {
        let ports = self.cluster.nodes.iter().map(|node| node.peer_address.port()).join(",");
        let rule = |end| {
            format!(
                "add rule {TABLE} loss tcp {end} {{ {ports} }} numgen random mod 100 < {percent} counter drop"
            )
        };
        let chain = format!("add chain {TABLE} loss {{ type filter hook input priority 0; }}");
        let script = [format!("add table {TABLE}"), chain, rule("dport"), rule("sport")].join("; ");
        privileged(Command::new("nft").arg(script)).map(drop)
    }
}

/// Returns how many were dropped.
fn stop_dropping_packets() -> Result<u64> {
    let listing = privileged(Command::new("nft").arg(format!("list table {TABLE}")))?;
    privileged(Command::new("nft").arg(format!("delete table {TABLE}")))?;
    let counts = listing.split_whitespace().tuple_windows().filter(|&(word, _)| word == "packets");
    counts.map(|(_, count)| count.parse::<u64>().context("nft's counter")).sum()
}
