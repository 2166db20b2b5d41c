//! A second opinion on the short cases, from a general checker and a plain model of a case. It sees
//! only the calls and their replies, and nothing of the final entries.

use std::time::{Duration, Instant};

use porcupine_rs::{CheckResult, Model, check_operations_timeout};

use super::{Evidence, Violation, violation};
use crate::history::{Call, Operation, Outcome, Refusal, Write};

/// The search is exponential in the calls that overlap.
const MOST_CALLS: usize = 250;
const TIME_FOR_ONE: Duration = Duration::from_millis(200);
const TIME_FOR_ALL: Duration = Duration::from_secs(5);

#[derive(Clone)]
struct Case;

impl Model for Case {
    type State = Vec<Write>;
    type Op = Operation;
    type Metadata = ();

    fn init() -> Vec<Write> {
        Vec::new()
    }

    fn step(entries: &Vec<Write>, operation: &Operation) -> (bool, Vec<Write>) {
        let revision = entries.len() as u64;
        let holds =
            |revision: u64, write| entries.get(revision.wrapping_sub(1) as usize) == Some(&write);
        let shows_the_state = operation.observed() == Some(revision)
            && operation.facts().iter().all(|fact| holds(fact.receipt.revision, fact.write));
        let Call::Append { write, expected } = operation.call else {
            return (shows_the_state, entries.clone());
        };
        let namesake = entries.iter().find(|it| it.name() == write.name());
        let passes = namesake.is_none() && expected == revision;
        let appended = || [entries, &[write][..]].concat();
        match &operation.outcome {
            Outcome::Recorded(receipt) if passes => (receipt.revision == revision + 1, appended()),
            Outcome::Recorded(receipt) => (holds(receipt.revision, write), entries.clone()),
            Outcome::Unknown if passes => (true, appended()),
            Outcome::Unknown => (true, entries.clone()),
            Outcome::Refused { code: Refusal::Conflict, .. } => {
                (namesake.is_some_and(|it| *it != write), entries.clone())
            }
            Outcome::Refused { code, .. } => {
                let has_cause = *code == Refusal::Full || !passes;
                (shows_the_state && namesake.is_none() && has_cause, entries.clone())
            }
            Outcome::Page { .. } => (false, entries.clone()),
        }
    }
}

/// Returns how many cases got a verdict, and those that are not linearizable.
pub fn short_cases(evidence: &Evidence) -> (usize, Vec<Violation>) {
    let (started, mut checked, mut found) = (Instant::now(), 0, Vec::new());
    for (case, calls) in &evidence.calls_by_case {
        let says_something = |call: &&&Operation| {
            !matches!(call.refusal(), Some(Refusal::Busy | Refusal::Expired | Refusal::Other(_)))
        };
        let history: Vec<_> = calls.iter().filter(says_something).map(|call| timed(call)).collect();
        if history.len() > MOST_CALLS || started.elapsed() > TIME_FOR_ALL {
            continue;
        }
        match check_operations_timeout(&history, TIME_FOR_ONE) {
            CheckResult::Ok => {}
            CheckResult::Illegal => {
                found.push(violation(format!("no order fits the calls on {case}"), &[]));
            }
            CheckResult::Unknown => continue,
        }
        checked += 1;
    }
    (checked, found)
}

fn timed(call: &Operation) -> porcupine_rs::Operation<Case> {
    porcupine_rs::Operation {
        client_id: None,
        call_time: call.start as i64,
        return_time: if call.outcome == Outcome::Unknown { i64::MAX } else { call.end as i64 },
        op: call.clone(),
        metadata: None,
    }
}
