//! Which fault strikes when. It follows from the seed alone.

use std::{fmt, time::Duration};

use clap::ValueEnum;
use itertools::Itertools;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};
use serde::Serialize;

use crate::history::Micros;

/// A generator whose output is the same on every machine and in every release.
pub type Dice = Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// SIGKILL for one node, or for several
    Kill,
    /// SIGTERM for one node
    Terminate,
    /// SIGSTOP for one node
    Pause,
    /// A majority and a minority that cannot reach each other
    Partition,
    /// A leader that reaches only its clients
    IsolatedLeader,
    /// Two sides that only one node joins
    Bridge,
    /// A node that can send and not hear, or the reverse
    OneWay,
    /// A new partition several times a second
    Flap,
    /// Up to 150 ms between peers
    Delay,
    /// A share of the packets between peers dropped (root)
    Loss,
    /// A node's replies to clients lost, with their connections
    DroppedReplies,
    /// One node's clock off by seconds
    ClockSeconds,
    /// One node's clock off by years
    ClockYears,
    /// One node loses what it has not synced (root)
    PowerCut,
    /// Every node does, at once (root)
    PowerCutAll,
    /// One node's disk has no space left (root)
    FullDisk,
    /// A bit flipped in one node's files
    FlippedBit,
    /// One of its files cut short
    Truncation,
    /// Its whole folder gone
    Wipe,
    /// It is removed from the members, and then added and promoted again
    Rejoin,
    /// The leadership moved on request
    MovedLeader,
}

/// Faults of one family follow each other. Those of different families overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Network,
    Node,
    Clock,
    Members,
}

impl Fault {
    pub fn family(self) -> Family {
        use Fault::*;
        match self {
            Partition | IsolatedLeader | Bridge | OneWay | Flap | Delay | Loss | DroppedReplies => {
                Family::Network
            }
            Kill | Terminate | Pause | PowerCut | PowerCutAll | FullDisk | FlippedBit
            | Truncation | Wipe => Family::Node,
            Rejoin | MovedLeader => Family::Members,
            ClockSeconds | ClockYears => Family::Clock,
        }
    }

    pub fn needs_disks(self) -> bool {
        matches!(self, Self::PowerCut | Self::PowerCutAll | Self::FullDisk)
    }

    pub fn needs_root(self) -> bool {
        self.needs_disks() || self == Self::Loss
    }

    fn length_ms(self, dice: &mut Dice) -> u64 {
        dice.random_range(match self {
            Self::ClockSeconds | Self::ClockYears | Self::Rejoin => 3000..8000,
            Self::FullDisk => 2000..4000,
            Self::IsolatedLeader | Self::Flap => 1200..3500,
            _ if self.family() == Family::Node => 50..2000,
            _ => 400..3000,
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("none is hidden").get_name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Step {
    pub fault: Fault,
    pub from: Micros,
    pub until: Micros,
    /// Decides whom it strikes, and how hard.
    pub seed: u64,
}

/// Each family goes through all its faults, in a random order, before it repeats one.
pub fn schedule(faults: &[Fault], duration: Duration, dice: &mut Dice) -> Vec<Step> {
    let (mut steps, end) = (Vec::new(), duration.as_micros() as u64);
    let by_family = faults.iter().copied().sorted_by_key(|it| (it.family(), *it)).dedup();
    for (_, family) in &by_family.chunk_by(|fault| fault.family()) {
        let (mut family, mut until) = (family.collect_vec(), 0);
        let mut dice = Dice::from_rng(dice);
        'time: loop {
            family.shuffle(&mut dice);
            for &fault in &family {
                let from = until + 1000 * dice.random_range(300..2500);
                until = from + 1000 * fault.length_ms(&mut dice);
                if until > end {
                    break 'time;
                }
                steps.push(Step { fault, from, until, seed: dice.random() });
            }
        }
    }
    steps.sort_by_key(|step| step.from);
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_schedule_and_two_minutes_hold_every_fault() {
        let all = Fault::value_variants();
        let plan = |seed| schedule(all, Duration::from_secs(120), &mut Dice::seed_from_u64(seed));
        assert_eq!(plan(1), plan(1));
        assert_ne!(plan(1), plan(2));
        assert_eq!(plan(1).iter().map(|step| step.fault).unique().count(), all.len());
    }
}
