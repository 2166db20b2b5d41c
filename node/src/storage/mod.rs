//! The log, in files of its own, and the state, in RocksDB.
//!
//! The log is the only write-ahead log: it is synced before anything is acknowledged. The state is
//! written without one, always together with the index of the entry that it has reached, so after a
//! crash it is whole but older, and the log brings it forward. The log is purged only up to a
//! snapshot, and taking a snapshot flushes the state.
//!
//! ```text
//! log/        Raft's entries, its vote, and how far it has purged
//! state-N/    the machine's keys; installing a snapshot makes the next N
//! search/     the search indexes, which are made again if they are lost
//! scratch/    snapshots, which are checkpoints of the state
//! scrubbed    how many of the machine's purges have been cleared out of these files
//! ```

mod applier;
mod database;
mod deleted;
mod faults;
mod layers;
mod log;
mod snapshot;
mod state;
#[cfg(test)]
mod tests;

use std::{fs, path::Path, sync::Arc, thread};

pub use applier::{Applier, Listener};
use blackboard_machine::Fault;
pub use layers::StateView;
pub use log::Log;
pub use snapshot::{Checkpoint, Incoming};
pub use state::{Applied, State};

use self::faults::OrFault;
use crate::{folder, halt::Halt};

pub struct Store {
    pub log: Log,
    pub applier: Applier,
    pub state: Arc<State>,
}

impl Store {
    /// Makes an empty store, in place of whatever an interrupted attempt left.
    pub fn create(path: &Path, halt: &Halt, listener: Arc<dyn Listener>) -> Result<Self, Fault> {
        folder::remove_folder(path).and_then(|()| fs::create_dir(path)).or_fault()?;
        Log::create(path)?;
        State::create(path)?;
        path.ancestors().take(2).try_for_each(folder::sync).or_fault()?;
        Self::open(path, halt, listener)
    }

    pub fn open(path: &Path, halt: &Halt, listener: Arc<dyn Listener>) -> Result<Self, Fault> {
        let log = Log::open(path, halt.clone())?;
        let state = Arc::new(State::open(path)?);
        let applier = Applier::new(state.clone(), halt.clone(), listener)?;
        if applier.applied() < log.purged() {
            return Err(Fault::Damaged("the state lacks entries that the log has purged".into()));
        }
        Ok(Self { log, applier, state })
    }
}

/// Bulk writing takes a core for tens of milliseconds, which calls should not have to wait out.
pub fn at_low_priority<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let yielding = || {
        // Elsewhere this would lower the whole process.
        if cfg!(target_os = "linux") {
            let _ = rustix::process::nice(10);
        }
        work()
    };
    thread::scope(|scope| scope.spawn(yielding).join()).expect("a panic aborts the node")
}
