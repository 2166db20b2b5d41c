//! The promises about the cluster as it runs, and whether the trial was worth anything.

use std::time::Duration;

use itertools::Itertools;

use super::{Evidence, Violation, violation};
use crate::{
    history::{Micros, Operation, Outcome, Refusal, seconds},
    workload::DEADLINE,
};

/// Well below the smallest shift of a clock, and above any drift of this machine's own.
const CLOCK_TOLERANCE_MS: u64 = 1000;
const MEMORY_MIB: u64 = 256;
/// Allows for the harness itself being held up on a busy machine.
const LATENESS: Duration = Duration::from_secs(3);
const RECOVERY: Micros = 10_000_000;
const LEAST_PER_SECOND: usize = 10;

/// Cluster time never goes back, is never ahead of true time, and expires nothing early.
pub fn steady_time(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for (earlier, later) in evidence.facts.iter().tuple_windows() {
        if earlier.case.space == later.case.space && earlier.receipt.time_ms > later.receipt.time_ms
        {
            found.push(violation("cluster time went back", &[earlier, later]));
        }
    }
    for operation in &evidence.history.operations {
        let true_ms = evidence.history.epoch_ms + operation.end / 1000;
        let ahead_ms = operation.receipt().map_or(0, |it| it.time_ms.saturating_sub(true_ms));
        if ahead_ms > CLOCK_TOLERANCE_MS {
            found.push(violation(format!("cluster time was {ahead_ms} ms ahead"), &[operation]));
        }
        if operation.refusal() == Some(&Refusal::Expired) {
            found.push(violation("a case expired early", &[operation]));
        }
    }
    found
}

/// Every call ends by its deadline, and no node's memory runs away.
pub fn bounded(evidence: &Evidence) -> Vec<Violation> {
    let is_late = |it: &&Operation| Duration::from_micros(it.end - it.start) > DEADLINE + LATENESS;
    let late = evidence.history.operations.iter().filter(is_late);
    let memory = evidence.aftermath.health.peak_memory_mib;
    (late.map(|call| violation("a call outlasted its deadline", &[call])))
        .chain((memory > MEMORY_MIB).then(|| violation(format!("a node took {memory} MiB"), &[])))
        .collect()
}

/// No node crashed. After the healing, writes soon pass through every node, and all hold the same.
pub fn recovery(evidence: &Evidence) -> Vec<Violation> {
    let aftermath = evidence.aftermath;
    let crashes = aftermath.health.crashes.iter();
    let mut found = crashes.map(|crash| violation("a node crashed", &[crash])).collect_vec();
    if aftermath.recovery > RECOVERY {
        let what = format!(
            "some node took no write for {:.1} s after the healing",
            seconds(aftermath.recovery)
        );
        found.push(violation(what, &[]));
    }
    for (node, replica) in (1..).zip(&aftermath.replicas) {
        let Some(replica) = replica else {
            found.push(violation(format!("node{node} could not be read"), &[]));
            continue;
        };
        let mut pairs =
            evidence.facts.iter().zip_longest(replica).map(|pair| pair.left_and_right());
        if let Some((ours, theirs)) = pairs.find(|(ours, theirs)| ours != theirs) {
            let [ours, theirs] =
                [ours, theirs].map(|it| it.map_or("nothing".into(), ToString::to_string));
            found.push(violation(format!("node{node} differs from the others"), &[&theirs, &ours]));
        }
    }
    found
}

pub fn erased_and_revoked(Evidence { aftermath, .. }: &Evidence) -> Vec<Violation> {
    let remains = aftermath.remains.iter().map(|it| violation("erased content remains", &[it]));
    remains
        .chain(aftermath.survivals.iter().map(|it| violation("access outlasted its end", &[it])))
        .collect()
}

/// A run in which little succeeded, or whose faults did nothing, proves nothing.
pub fn fair_trial(evidence: &Evidence, duration: Duration, cross_checked: usize) -> Vec<Violation> {
    let (history, episodes) = (evidence.history, &evidence.aftermath.health.episodes);
    let pages = history.operations.iter().filter(|it| matches!(it.outcome, Outcome::Page { .. }));
    let least = LEAST_PER_SECOND * duration.as_secs() as usize;
    let counts = [
        ("appends", evidence.facts.len(), least),
        ("reads", pages.count(), least),
        ("deliveries", history.feeds.iter().map(|feed| feed.deliveries.len()).sum(), least),
        ("edits", history.recorded_edits(), least / 2),
        ("messages", history.post.acknowledged.len(), least / 10),
        ("writes refused to a former holder", history.fenced_off(), 1),
        ("erasures", evidence.aftermath.erasures, 1),
        ("cases that were checked a second way", cross_checked, 1),
        (
            "faults that took effect",
            episodes.iter().filter(|it| it.took_effect).count(),
            (episodes.len() * 3 / 4).max(1),
        ),
    ];
    let too_few = counts.into_iter().filter(|(_, count, least)| count < least);
    let mut found = too_few
        .map(|(what, count, least)| violation(format!("{count} {what}, and not {least}"), &[]))
        .collect_vec();
    // One may come to nothing because another has its node down, but hardly three.
    for (fault, episodes) in episodes.iter().into_group_map_by(|it| it.step.fault) {
        if episodes.len() >= 3 && episodes.iter().all(|it| !it.took_effect) {
            found.push(violation(format!("{fault} never took effect"), &[]));
        }
    }
    found
}
