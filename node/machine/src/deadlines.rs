//! The one index of things that come due. The leader watches its front and proposes a tick.

use crate::{
    ApplicationId, Fault, View, Wake, keys,
    records::{Cluster, Deadline},
    transaction::Transaction,
    view::{Records, decode},
};

/// The most deadlines that one tick settles, so that it never holds up the writes behind it.
const DEADLINES_PER_TICK: usize = 1000;

pub fn schedule(state: &mut Transaction<impl View>, due_ms: u64, id: ApplicationId, case_id: &str) {
    let deadline = Deadline { due_ms, application: id.0, case_id: case_id.to_owned() };
    state.put(keys::deadline(due_ms, id, case_id), &deadline);
}

/// The cluster time at which the next tick is needed.
pub fn next_deadline_ms(view: &impl View) -> Result<Option<u64>, Fault> {
    let cluster: Cluster = view.record(&keys::cluster())?.unwrap_or_default();
    let first = view.scan(keys::deadlines(cluster.swept_ms..u64::MAX)).next().transpose()?;
    first.map(|(_, value)| Ok(decode::<Deadline>(&value)?.due_ms)).transpose()
}

/// Time itself has closed the cases that are due. This tells their subscribers.
pub fn sweep(state: &mut Transaction<impl View>) -> Result<(), Fault> {
    let mut cluster: Cluster = state.required(&keys::cluster())?;
    let due = state.scan(keys::deadlines(cluster.swept_ms..state.now_ms.saturating_add(1)));
    for (key, value) in due.take(DEADLINES_PER_TICK).collect::<Result<Vec<_>, _>>()? {
        let Deadline { due_ms, application, case_id } = decode(&value)?;
        cluster.swept_ms = due_ms;
        state.delete(key);
        state.wakes.push(Wake {
            application: ApplicationId(application),
            case_id,
            positions: 0..0,
        });
    }
    state.put(keys::cluster(), &cluster);
    Ok(())
}
