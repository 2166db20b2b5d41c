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
    if case.revision > 0 && case.revision.is_multiple_of(RUN) {
        hand_on(state, id, case);
    }
    case.revision += 1;
    case.positions.push(at.0);
}

/// Moves the newest run out of the head of a case that has one.
pub fn hand_on(state: &mut Transaction<impl View>, id: ApplicationId, case: &mut Case) {
    let key = keys::revisions(id, CaseNumber(case.number), (case.revision - 1) / RUN);
    state.put(key, &Positions { positions: std::mem::take(&mut case.positions) });
}

/// Calls `visit` with the position of each revision after `after`, until it returns false.
pub fn visit(
    view: &impl View,
    id: ApplicationId,
    case: &Case,
    mut after: u64,
    mut visit: impl FnMut(Position) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    while after < case.revision {
        let run = after / RUN;
        let stored: Positions;
        let positions = if run == (case.revision - 1) / RUN {
            &case.positions
        } else {
            stored = view.required(&keys::revisions(id, CaseNumber(case.number), run))?;
            &stored.positions
        };
        for &position in positions.iter().skip((after % RUN) as usize) {
            if !visit(Position(position))? {
                return Ok(());
            }
        }
        after = (run + 1) * RUN;
    }
    Ok(())
}
