//! Faults of a node's process and of its disk.

use std::fs;

use anyhow::{Context, Result};
use blackboard_harness::Signal;
use rand::RngExt;

use super::{Episode, Fault, Nemesis, damage, disks::Disks, schedule::Dice};

pub const NO_SPACE: &str = "No space left";

impl Nemesis {
    pub(super) fn begin_on_nodes(&mut self, episode: &mut Episode, dice: &mut Dice) -> Result<()> {
        let (fault, all) = (episode.step.fault, episode.nodes.len());
        match fault {
            Fault::PowerCutAll => {}
            Fault::Kill if dice.random_ratio(1, 3) => {
                episode.nodes.truncate(dice.random_range(2..=all));
            }
            Fault::FlippedBit | Fault::Truncation | Fault::Wipe => {
                episode.nodes = vec![self.unlucky];
            }
            _ => episode.nodes.truncate(1),
        }
        let first = episode.nodes[0];
        let node = &mut self.cluster.nodes[first];
        episode.took_effect = node.is_running();
        match fault {
            Fault::Pause => node.signal(Signal::STOP),
            Fault::Terminate => node.signal(Signal::TERM),
            Fault::FullDisk => {
                episode.baseline = node.log().matches(NO_SPACE).count() as u64;
                self.full = Some(first);
                return self.disks()?.fill(first);
            }
            _ => self.kill(&episode.nodes),
        }
        self.held_down.extend(&episode.nodes);
        match fault {
            Fault::PowerCut | Fault::PowerCutAll => {
                episode.took_effect = self.disks()?.cut_power(&episode.nodes)?;
            }
            Fault::Wipe => episode.took_effect = self.cluster.nodes[first].wipe().is_ok(),
            Fault::FlippedBit | Fault::Truncation => {
                let store = self.cluster.nodes[first].folder.join("store");
                let done = damage::inflict(fault, &store, dice)?;
                (episode.took_effect, episode.detail) = (done.is_some(), done.unwrap_or_default());
                if episode.took_effect {
                    self.damaged_since.get_or_insert(self.cluster.nodes[first].log().len());
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn end_on_nodes(&mut self, episode: &mut Episode) -> Result<()> {
        let first = episode.nodes[0];
        match episode.step.fault {
            Fault::Pause => {
                let node = &mut self.cluster.nodes[first];
                let status = node
                    .pid()
                    .and_then(|pid| fs::read_to_string(format!("/proc/{pid}/status")).ok());
                episode.took_effect = status.is_some_and(|status| status.contains("T (stopped)"));
                node.signal(Signal::CONT);
            }
            Fault::FullDisk => {
                // It may be about to stop for lack of space, which must not count as a crash later.
                self.kill(&episode.nodes);
                self.disks()?.free(first)?;
                let complaints = self.cluster.nodes[first].log().matches(NO_SPACE).count();
                episode.took_effect = complaints as u64 > episode.baseline;
                self.full = None;
            }
            _ => {}
        }
        self.held_down.clear();
        Ok(())
    }

    /// They all get the signal before any is waited for, so that they die together.
    fn kill(&mut self, nodes: &[usize]) {
        nodes.iter().for_each(|&node| self.cluster.nodes[node].signal(Signal::KILL));
        nodes.iter().for_each(|&node| self.cluster.nodes[node].kill());
    }

    fn disks(&self) -> Result<&Disks> {
        self.disks.as_ref().context("the nodes have no disks of their own")
    }
}
