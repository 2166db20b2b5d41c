//! From a revision to the position under which its entry is stored.
//!
//! A case's head holds the positions of its newest revisions, and hands them on a run at a time. So
//! most appends write no index record, and a page of entries reads one or two.

use crate::{
    ApplicationId, Fault, View,
    ids::{CaseNumber, Position},
    keys,
    records::{Case, Positions},
    transaction::Transaction,
    view::Records,
};

/// The revisions in a run. It is part of the stored format.
const RUN: u64 = 16;

/// Gives the case its next revision.
pub fn add(state: &mut Transaction<impl View>, id: ApplicationId, case: &mut Case, at: Position) {
    if case.positions.len() as u64 == RUN {
        hand_on(state, id, case);
    }
    case.revision += 1;
    case.positions.push(at.0);
}

/// Moves the newest run out of the head of a case that has one.
pub fn hand_on(state: &mut Transaction<impl View>, id: ApplicationId, case: &mut Case) {
    let key = keys::revisions(id, CaseNumber(case.number), newest_run(case));
    state.put(key, &Positions { positions: std::mem::take(&mut case.positions) });
}

/// Calls `visit` with the position of each of the case's own revisions after `after` and up to
/// `last`. Returns false as soon as that does.
pub fn visit(
    view: &impl View,
    id: ApplicationId,
    case: &Case,
    after: u64,
    last: u64,
    mut visit: impl FnMut(Position) -> Result<bool, Fault>,
) -> Result<bool, Fault> {
    let [mut done, last] = [after, last].map(|it| it.saturating_sub(case.inherited()));
    while done < last {
        let run = done / RUN;
        let stored: Positions;
        let positions = if run == newest_run(case) {
            &case.positions
        } else {
            stored = view.required(&keys::revisions(id, CaseNumber(case.number), run))?;
            &stored.positions
        };
        for &position in positions.iter().skip((done % RUN) as usize).take((last - done) as usize) {
            if !visit(Position(position))? {
                return Ok(false);
            }
        }
        done = (run + 1) * RUN;
    }
    Ok(true)
}

/// A fork counts its runs from the fork point.
fn newest_run(case: &Case) -> u64 {
    case.revision.saturating_sub(case.inherited()).saturating_sub(1) / RUN
}
