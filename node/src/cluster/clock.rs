//! The promise *Steady time*: the stamp that a leader puts on each batch.
//!
//! It is the later of two times: the last stamp plus the monotonic time since, and the latest time
//! that the wall clocks of a majority have reached. So a minority of wrong clocks, the leader's
//! included, can neither rush cluster time nor hold it back.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Instant, SystemTime, UNIX_EPOCH},
};

use parking_lot::Mutex;

use crate::{limits, raft::NodeId, storage::Applied};

pub fn wall_clock_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// A time, and the monotonic instant at which it was true.
#[derive(Clone, Copy)]
struct Reading(u64, Instant);

impl Reading {
    fn at(self, now: Instant) -> u64 {
        self.0.saturating_add(now.saturating_duration_since(self.1).as_millis() as u64)
    }
}

pub struct Clock {
    me: NodeId,
    readings: Mutex<Readings>,
}

#[derive(Default)]
struct Readings {
    peers: HashMap<NodeId, Reading>,
    stamp: Option<Reading>,
}

impl Clock {
    pub fn new(me: NodeId) -> Self {
        Self { me, readings: Mutex::default() }
    }

    /// Notes what a peer's wall clock said just now.
    pub fn note(&self, peer: NodeId, clock_ms: u64) {
        self.readings.lock().peers.insert(peer, Reading(clock_ms, Instant::now()));
    }

    /// Cluster time now. `voters` has two sets while the membership changes.
    pub fn stamp(&self, voters: &[BTreeSet<NodeId>], applied: Applied) -> u64 {
        self.stamp_at(
            Instant::now(),
            wall_clock_ms(),
            voters,
            Reading(applied.time_ms, applied.seen_at),
        )
    }

    fn stamp_at(
        &self,
        now: Instant,
        own_ms: u64,
        voters: &[BTreeSet<NodeId>],
        applied: Reading,
    ) -> u64 {
        let mut readings = self.readings.lock();
        readings
            .peers
            .retain(|_, it| now.saturating_duration_since(it.1) < limits::CLOCK_READING_AGE);
        let clock = |id: &NodeId| match readings.peers.get(id) {
            _ if *id == self.me => own_ms,
            reading => reading.map_or(0, |it| it.at(now)),
        };
        let reached_by_majority = |voters: &BTreeSet<NodeId>| {
            let mut clocks: Vec<u64> = voters.iter().map(clock).collect();
            clocks.sort_unstable();
            clocks.into_iter().rev().nth(voters.len() / 2).unwrap_or(0)
        };
        let majority = Reading(voters.iter().map(reached_by_majority).min().unwrap_or(0), now);
        // A tie keeps the older reading, whose fraction of a millisecond would otherwise be lost.
        let candidates = [majority, applied, readings.stamp.unwrap_or(applied)];
        let latest = candidates.into_iter().max_by_key(|it| it.at(now)).unwrap_or(majority);
        readings.stamp = Some(latest);
        latest.at(now)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const TRUE_MS: u64 = 1_800_000_000_000;
    const YEAR_MS: u64 = 365 * 24 * 3600 * 1000;

    /// Stamps on node 1 of three, `elapsed_ms` after its peers' clocks and the last stamp were seen.
    fn stamp(own_ms: u64, peers_ms: &[u64], last_ms: u64, elapsed_ms: u64) -> u64 {
        let (clock, then) = (Clock::new(1), Instant::now());
        clock.readings.lock().peers.extend((2..).zip(peers_ms.iter().map(|&ms| Reading(ms, then))));
        let now = then + Duration::from_millis(elapsed_ms);
        clock.stamp_at(now, own_ms, &[[1, 2, 3].into()], Reading(last_ms, then))
    }

    #[test]
    fn one_wrong_clock_moves_nothing() {
        for wrong_ms in [TRUE_MS + YEAR_MS, TRUE_MS - YEAR_MS] {
            assert_eq!(stamp(wrong_ms, &[TRUE_MS, TRUE_MS], 5, 0), TRUE_MS);
            assert_eq!(stamp(TRUE_MS, &[wrong_ms, TRUE_MS], 5, 0), TRUE_MS);
        }
    }

    #[test]
    fn a_silent_peer_does_not_side_with_a_fast_clock() {
        assert_eq!(stamp(TRUE_MS + YEAR_MS, &[TRUE_MS], 5, 0), TRUE_MS);
        assert_eq!(stamp(TRUE_MS + YEAR_MS, &[], TRUE_MS, 7), TRUE_MS + 7);
    }

    #[test]
    fn an_old_reading_does_not_count() {
        assert_eq!(
            stamp(TRUE_MS + YEAR_MS, &[TRUE_MS + YEAR_MS], TRUE_MS, 60_000),
            TRUE_MS + 60_000
        );
    }

    #[test]
    fn time_goes_on_when_every_clock_falls_back() {
        assert_eq!(stamp(0, &[0, 0], TRUE_MS, 250), TRUE_MS + 250);
    }
}
