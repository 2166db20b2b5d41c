//! Feature levels. Whatever changes what the log means waits for a level, and the cluster moves to
//! a level only once every member supports it. So nodes of two versions can share a cluster.

use crate::{Fault, View, transaction::Transaction, view::Records};

/// Cases, applications, tenants and tokens.
pub const FIRST: u32 = 1;
/// Changes of members, comparisons, backups, restores, and refusing data on a full disk.
pub const OPERATIONS: u32 = 2;
/// The most that this version supports.
pub const NEWEST: u32 = OPERATIONS;

/// The level that is in force.
pub fn current(view: &impl View) -> Result<u32, Fault> {
    Ok(view.cluster()?.level.max(FIRST))
}

pub(crate) fn raise(state: &mut Transaction<impl View>, level: u32) -> Result<(), Fault> {
    if level > NEWEST {
        return Err(Fault::Undecodable(format!("a log at feature level {level}")));
    }
    state.update_cluster(|cluster| cluster.level = cluster.level.max(level))
}
