//! The promises about who gets to see what.

use itertools::{EitherOrBoth, Itertools};

use super::{Evidence, Violation, violation};

/// Each subscriber got the entries after its cursor, once and in order. A lasting one got them all.
pub fn no_missed_wake_up(evidence: &Evidence) -> Vec<Violation> {
    let mut found = Vec::new();
    for feed in &evidence.history.feeds {
        let route = feed.node.map_or("any node".into(), |node| format!("node{}", node + 1));
        let who = format!("a subscriber to {:?} in space {}, on {route}", feed.scope, feed.space);
        let due = evidence.facts.iter().filter(|fact| feed.covers(fact));
        let first_wrong =
            due.zip_longest(feed.deliveries.iter().map(|it| &it.1)).find_map(|pair| {
                let proof = match pair {
                    EitherOrBoth::Both(due, got) if due == got => return None,
                    EitherOrBoth::Left(_) if !feed.is_lasting() => return None,
                    EitherOrBoth::Both(due, got) => [format!("due: {due}"), format!("got: {got}")],
                    EitherOrBoth::Left(due) => [format!("due: {due}"), "got nothing more".into()],
                    EitherOrBoth::Right(got) => {
                        ["nothing more was due".into(), format!("got: {got}")]
                    }
                };
                Some(violation(format!("{who} went astray"), &[&proof[0], &proof[1]]))
            });
        found.extend(first_wrong);
        found
            .extend(feed.error.iter().map(|error| violation(format!("{who} was ended"), &[error])));
    }
    found
}

/// Nobody saw an entry of another application, and no application's positions count another's.
pub fn isolated(evidence: &Evidence) -> Vec<Violation> {
    let history = evidence.history;
    let read = history
        .operations
        .iter()
        .flat_map(|it| it.facts().iter().map(|fact| (it.case.space, fact)));
    let delivered =
        history.feeds.iter().flat_map(|feed| feed.deliveries.iter().map(|it| (feed.space, &it.1)));
    let leaks = read.chain(delivered).filter(|(space, fact)| fact.case.space != *space);
    let mut found = leaks
        .map(|(space, fact)| violation(format!("space {space} saw another's entry"), &[fact]))
        .collect_vec();
    for (_, facts) in &evidence.facts.iter().chunk_by(|fact| fact.case.space) {
        let stray = facts.zip(1..).find(|(fact, position)| fact.receipt.position != *position);
        found.extend(stray.map(|(fact, _)| violation("a space's positions have a gap", &[fact])));
    }
    found
}
