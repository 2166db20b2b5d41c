//! *Linearizable*, checked exactly and without a search.
//!
//! A history is linearizable if each case's is. A case's revision only grows, and every reply names
//! one, so the order of the calls is known and only real time is left to check. A reply gives a
//! **floor**, which the case had reached when the call ended. A read, a refusal and a write that
//! took effect also give a **ceiling**, which it had not passed when the call began. The case's
//! history is linearizable unless some floor ends before a lower ceiling begins.

use std::{collections::BTreeMap, fmt::Display};

use super::{Evidence, Violation, violation};
use crate::history::{Call, CaseKey, Micros, Operation, Outcome, Refusal, seconds};

/// The case was at `revision` or beyond by this time, or at most there since this time.
struct Bound {
    time: Micros,
    revision: u64,
    witness: Witness,
}

enum Witness {
    Call(u64),
    Delivery,
}

#[derive(Default)]
struct Bounds {
    floors: Vec<Bound>,
    ceilings: Vec<Bound>,
}

pub fn linearizable(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for (case, Bounds { mut floors, mut ceilings }) in bounds(evidence) {
        floors.sort_by_key(|floor| floor.time);
        ceilings.sort_by_key(|ceiling| ceiling.time);
        let (mut floors, mut highest) = (floors.iter().peekable(), None::<&Bound>);
        for ceiling in &ceilings {
            while let Some(floor) = floors.next_if(|floor| floor.time < ceiling.time) {
                highest = highest.filter(|it| it.revision >= floor.revision).or(Some(floor));
            }
            if let Some(floor) = highest.filter(|floor| floor.revision > ceiling.revision) {
                let what = format!(
                    "{case} went back from revision {} to {}",
                    floor.revision, ceiling.revision
                );
                found.push(violation(
                    what,
                    &[&floor.describe(evidence), &ceiling.describe(evidence)],
                ));
            }
        }
    }
    let misread = evidence.history.operations.iter().filter(|it| !shows_its_revision(evidence, it));
    found.extend(misread.map(|it| violation("a page does not fit its revision", &[it])));
    found
}

fn bounds(evidence: &Evidence) -> BTreeMap<CaseKey, Bounds> {
    let mut cases = BTreeMap::<_, Bounds>::new();
    for operation in &evidence.history.operations {
        let bound = |time, revision| Bound { time, revision, witness: Witness::Call(operation.id) };
        let reached = match (operation.refusal(), operation.append()) {
            (Some(Refusal::Conflict), Some((write, _))) => {
                evidence.named(operation.case, write).map(|fact| fact.receipt.revision)
            }
            _ => operation.observed().or(operation.receipt().map(|it| it.revision)),
        };
        let case = cases.entry(operation.case).or_default();
        case.floors.extend(reached.map(|revision| bound(operation.end, revision)));
        case.ceilings.extend(operation.observed().map(|revision| bound(operation.start, revision)));
    }
    for (fact, call) in evidence.origins() {
        let (revision, witness) = (fact.receipt.revision.saturating_sub(1), Witness::Call(call.id));
        cases.entry(fact.case).or_default().ceilings.push(Bound {
            time: call.start,
            revision,
            witness,
        });
    }
    for &(time, fact) in evidence.history.feeds.iter().flat_map(|feed| &feed.deliveries) {
        let floor = Bound { time, revision: fact.receipt.revision, witness: Witness::Delivery };
        cases.entry(fact.case).or_default().floors.push(floor);
    }
    cases
}

/// A page starts where it was asked to, has no gap, and stays within a revision that exists.
fn shows_its_revision(evidence: &Evidence, operation: &Operation) -> bool {
    let Some(revision) = operation.observed() else { return true };
    let after = match operation.call {
        Call::ReadAfter(after) | Call::Append { expected: after, .. } => after,
        Call::ReadNewest => revision.saturating_sub(1),
    };
    let shown = operation.facts().iter().map(|fact| (fact.case.number, fact.receipt.revision));
    let due = (after + 1..=revision).map(|revision| (operation.case.number, revision));
    let at_least = usize::from(matches!(operation.outcome, Outcome::Page { .. }));
    shown.eq(due.take(operation.facts().len().max(at_least)))
        && (revision == 0 || evidence.at(operation.case, revision).is_some())
}

impl Bound {
    fn describe(&self, evidence: &Evidence) -> impl Display {
        match self.witness {
            Witness::Call(id) => evidence.calls[&id].to_string(),
            Witness::Delivery => {
                format!(
                    "at {:.4} s, a subscriber got revision {}",
                    seconds(self.time),
                    self.revision
                )
            }
        }
    }
}
