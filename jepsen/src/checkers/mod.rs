//! One checker for each promise, under its name, one each for edits, mail and administration, and two for the run itself.
//!
//! They hold the history against the entries that the replicas ended up with. A call of unknown
//! outcome may have recorded its entry at any time after it began, or never, and proves nothing else.

mod coordination;
mod cross_check;
mod edits;
mod linearizable;
mod operation;
mod reads;
#[cfg(test)]
mod tests;
mod writes;

use std::{collections::BTreeMap, collections::HashMap, fmt::Display, time::Duration};

use itertools::Itertools;
use serde::Serialize;

use crate::{
    history::{CaseKey, Fact, Files, History, Micros, Operation, Write},
    nemesis::Health,
};

/// More violations of one promise would only repeat the first few.
const SHOWN: usize = 3;

/// What was found once the faults had ended.
#[derive(Clone, Default)]
pub struct Aftermath {
    /// Each node's entries, if they could be read.
    pub replicas: Vec<Option<Vec<Fact>>>,
    /// What each node made of the editors' files, if they could be read.
    pub files: Vec<Option<Files>>,
    /// The entries of the workers' case.
    pub graph: Vec<blackboard_client::Entry>,
    /// From the healing until a write had gone through every node.
    pub recovery: Micros,
    /// What nodes logged that gave up a store which nobody had damaged.
    pub needless_losses: Vec<String>,
    /// How many erasures were acknowledged, and what the nodes' files still hold of them.
    pub erasures: usize,
    pub remains: Vec<String>,
    /// The reads that a node did not refuse, though their case was erased or their token revoked.
    pub survivals: Vec<String>,
    pub health: Health,
}

#[derive(Debug, Serialize)]
pub struct Violation {
    pub what: String,
    /// The few calls and entries that show it.
    pub proof: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub promise: &'static str,
    pub count: usize,
    pub violations: Vec<Violation>,
}

pub struct Findings {
    pub promises: Vec<Finding>,
    /// The cases on which the independent checker reached a verdict.
    pub cross_checked: usize,
}

pub fn check(history: &History, aftermath: &Aftermath, duration: Duration) -> Findings {
    let evidence = Evidence::new(history, aftermath);
    let (cross_checked, illegal) = cross_check::short_cases(&evidence);
    let found = [
        ("Durable", writes::durable(&evidence)),
        ("Linearizable", linearizable::linearizable(&evidence)),
        ("Linearizable, by porcupine-rs", illegal),
        ("One winner", writes::one_winner(&evidence)),
        ("Once", writes::once(&evidence)),
        ("Honest outcomes", writes::honest_outcomes(&evidence)),
        ("No lost edit", edits::no_lost_edit(&evidence)),
        ("No missed wake-up", reads::no_missed_wake_up(&evidence)),
        ("No lost message", coordination::no_lost_message(&evidence)),
        ("Fenced", coordination::fenced(&evidence)),
        ("Isolated", reads::isolated(&evidence)),
        ("Steady time", operation::steady_time(&evidence)),
        ("Bounded", operation::bounded(&evidence)),
        ("Erased and revoked", operation::erased_and_revoked(&evidence)),
        ("Recovery", operation::recovery(&evidence)),
        ("A fair trial", operation::fair_trial(&evidence, duration, cross_checked)),
    ];
    let finding = |(promise, mut violations): (_, Vec<_>)| {
        let count = violations.len();
        violations.truncate(SHOWN);
        Finding { promise, count, violations }
    };
    Findings { promises: found.into_iter().map(finding).collect(), cross_checked }
}

fn violation(what: impl Into<String>, proof: &[&dyn Display]) -> Violation {
    Violation { what: what.into(), proof: proof.iter().map(ToString::to_string).collect() }
}

/// The history and the final entries, indexed.
struct Evidence<'a> {
    history: &'a History,
    aftermath: &'a Aftermath,
    /// The entries of the first replica that could be read.
    facts: &'a [Fact],
    calls: HashMap<u64, &'a Operation>,
    calls_by_case: BTreeMap<CaseKey, Vec<&'a Operation>>,
    facts_by_revision: HashMap<(CaseKey, u64), &'a Fact>,
    /// The first entry under each operation ID.
    facts_by_name: HashMap<(CaseKey, (usize, u64)), &'a Fact>,
}

impl<'a> Evidence<'a> {
    fn new(history: &'a History, aftermath: &'a Aftermath) -> Self {
        let facts = aftermath.replicas.iter().flatten().next().map_or(&[][..], |facts| facts);
        Self {
            history,
            aftermath,
            facts,
            calls: history.operations.iter().map(|it| (it.id, it)).collect(),
            calls_by_case: history
                .operations
                .iter()
                .into_group_map_by(|it| it.case)
                .into_iter()
                .collect(),
            facts_by_revision: facts
                .iter()
                .map(|it| ((it.case, it.receipt.revision), it))
                .collect(),
            facts_by_name: facts.iter().rev().map(|it| ((it.case, it.write.name()), it)).collect(),
        }
    }

    fn at(&self, case: CaseKey, revision: u64) -> Option<&'a Fact> {
        self.facts_by_revision.get(&(case, revision)).copied()
    }

    fn named(&self, case: CaseKey, write: Write) -> Option<&'a Fact> {
        self.facts_by_name.get(&(case, write.name())).copied()
    }

    /// Each entry, with the call that recorded it.
    fn origins(&self) -> impl Iterator<Item = (&'a Fact, &'a Operation)> {
        self.facts.iter().filter_map(|fact| Some((fact, *self.calls.get(&fact.call)?)))
    }

    /// What the case ended up holding at a revision, for a proof.
    fn describe(&self, case: CaseKey, revision: u64) -> String {
        let found = self.at(case, revision).map(|fact| format!("in the end, {fact}"));
        found.unwrap_or_else(|| format!("in the end, {case} has no revision {revision}"))
    }
}
