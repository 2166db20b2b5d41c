//! The promises about what a write's reply means.

use itertools::Itertools;

use super::{Evidence, Violation, violation};
use crate::history::{Fact, Outcome, Refusal};

/// Whatever was acknowledged, read or delivered is there in the end, unchanged.
pub fn durable(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    let is_gone = |fact: &&Fact| evidence.at(fact.case, fact.receipt.revision) != Some(fact);
    let instead = |fact: &Fact| evidence.describe(fact.case, fact.receipt.revision);
    for operation in &evidence.history.operations {
        if let (Some((write, _)), Some(receipt)) = (operation.append(), operation.receipt())
            && evidence.at(operation.case, receipt.revision).map(|it| (it.write, it.receipt))
                != Some((write, receipt))
        {
            let instead = evidence.describe(operation.case, receipt.revision);
            found.push(violation("an acknowledged write is gone", &[operation, &instead]));
        }
        if let Some(fact) = operation.facts().iter().find(is_gone) {
            found.push(violation(
                "an entry that was read is gone",
                &[operation, fact, &instead(fact)],
            ));
        }
    }
    for feed in &evidence.history.feeds {
        if let Some(fact) = feed.deliveries.iter().map(|it| &it.1).find(is_gone) {
            found.push(violation("an entry that was delivered is gone", &[fact, &instead(fact)]));
        }
    }
    let losses = evidence.aftermath.needless_losses.iter();
    found.extend(losses.map(|line| violation("a node lost a store that nobody damaged", &[line])));
    found
}

/// Each entry comes from a call that expected the revision before it, and revisions are dense.
pub fn one_winner(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for (fact, call) in evidence.origins() {
        let Some((_, expected)) = call.append() else { continue };
        if expected + 1 != fact.receipt.revision {
            let winner = evidence.describe(fact.case, expected + 1);
            found.push(violation(
                "a write passed at a revision that it did not expect",
                &[call, fact, &winner],
            ));
        } else if expected > 0 && evidence.at(fact.case, expected).is_none() {
            found.push(violation("a revision was skipped", &[fact]));
        }
    }
    let doubled = evidence.facts.iter().duplicates_by(|it| (it.case, it.receipt.revision));
    found.extend(doubled.map(|fact| violation("two entries share a revision", &[fact])));
    found
}

/// An operation ID is recorded once, and from then on always gets the same answer.
pub fn once(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for fact in evidence.facts {
        if let Some(first) = evidence.named(fact.case, fact.write).filter(|first| *first != fact) {
            found.push(violation("an operation ID was recorded twice", &[first, fact]));
        }
    }
    for operation in &evidence.history.operations {
        let Some((write, _)) = operation.append() else { continue };
        let first = evidence.named(operation.case, write);
        let wrong = match (&operation.outcome, first) {
            (Outcome::Recorded(receipt), Some(first)) => {
                (first.write, first.receipt) != (write, *receipt)
            }
            (Outcome::Refused { code: Refusal::Conflict, .. }, _) => {
                first.is_none_or(|it| it.write == write)
            }
            // The receipt is checked before any limit or guard.
            (Outcome::Refused { current: Some(current), .. }, Some(first)) => {
                *current >= first.receipt.revision
            }
            _ => false,
        };
        if wrong {
            let first = first.map_or("no entry has this operation ID".into(), Fact::to_string);
            found.push(violation("an operation ID got the wrong answer", &[operation, &first]));
        }
    }
    found
}

/// No entry comes from a call that was refused, or from no call. No refusal lacks its cause.
pub fn honest_outcomes(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for fact in evidence.facts {
        let call = evidence.calls.get(&fact.call).filter(|call| call.case == fact.case);
        match call.filter(|call| call.append().is_some_and(|(write, _)| write == fact.write)) {
            None => found.push(violation("an entry that nobody wrote", &[fact])),
            Some(call) if call.refusal().is_some() => {
                found.push(violation("a refused write was recorded", &[call, fact]));
            }
            Some(_) => {}
        }
    }
    for operation in &evidence.history.operations {
        let groundless = match operation.refusal() {
            Some(Refusal::Stale) => operation.observed() == operation.append().map(|it| it.1),
            Some(Refusal::Full) => {
                operation.observed().is_none_or(|at| evidence.at(operation.case, at + 1).is_some())
            }
            Some(Refusal::Other(_)) => true,
            _ => false,
        };
        found.extend(groundless.then(|| violation("a refusal without a cause", &[operation])));
    }
    found
}
