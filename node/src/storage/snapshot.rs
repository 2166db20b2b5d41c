//! Snapshots: checkpoints of the state, which travel as a stream of keys and values.
//!
//! Reading a checkpoint key by key verifies every checksum, so a damaged node finds out before it
//! spreads anything. Neither side holds more than a few chunks in memory.

use std::{path::PathBuf, sync::Arc, time::Instant};

use blackboard_machine::{Changes, Fault};
use futures::Stream;
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::{
    State,
    database::{Access, Database},
    faults::blocking,
};
use crate::{
    limits,
    raft::{SnapshotMeta, wire::snapshot_chunk::Pair},
};

const DATABASE: &str = "database";

/// A complete database that no longer changes. Its files last as long as any clone of this.
#[derive(Clone)]
pub struct Checkpoint {
    folder: Arc<TempDir>,
    /// Read from the database itself, so it cannot disagree with it.
    pub meta: SnapshotMeta,
    /// It holds no table that was gone by then.
    pub taken_at: Instant,
}

impl Checkpoint {
    pub(super) fn take(state: &State) -> Result<Self, Fault> {
        let (folder, taken_at) = (state.scratch()?, Instant::now());
        let live = state.live();
        live.layers.flush(folder.path())?;
        live.layers.database.checkpoint(&folder.path().join(DATABASE))?;
        Ok(Self { taken_at, ..Self::open(folder, state)? })
    }

    fn open(folder: TempDir, state: &State) -> Result<Self, Fault> {
        let database = Database::open(&folder.path().join(DATABASE), &state.cache, Access::Read)?;
        Ok(Self {
            meta: database.progress()?.try_into()?,
            folder: Arc::new(folder),
            taken_at: Instant::now(),
        })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path().join(DATABASE)
    }

    /// Reads the checkpoint, no faster than the stream is taken.
    pub fn chunks(self, state: &State) -> impl Stream<Item = Result<Vec<Pair>, Fault>> + use<> {
        let (sender, chunks) = mpsc::channel(1);
        let cache = state.cache.clone();
        tokio::task::spawn_blocking(move || {
            let send_all = || {
                let database = Database::open(&self.path(), &cache, Access::Read)?;
                let (mut chunk, mut bytes) = (Vec::new(), 0);
                for pair in database.pairs() {
                    let (key, value) = pair?;
                    bytes += key.len() + value.len();
                    chunk.push(Pair { key: key.to_vec().into(), value });
                    if bytes >= limits::REPLICATION_BYTES {
                        bytes = 0;
                        if sender.blocking_send(Ok(std::mem::take(&mut chunk))).is_err() {
                            break;
                        }
                    }
                }
                Ok(chunk)
            };
            let _ = sender.blocking_send(send_all());
        });
        ReceiverStream::new(chunks)
    }
}

/// A snapshot that is arriving. Dropped unfinished, it leaves nothing.
pub struct Incoming {
    database: Database,
    unstored: Changes,
    folder: TempDir,
    state: Arc<State>,
}

impl Incoming {
    pub async fn start(state: Arc<State>) -> Result<Self, Fault> {
        blocking(move || {
            let folder = state.scratch()?;
            let database =
                Database::open(&folder.path().join(DATABASE), &state.cache, Access::Create)?;
            Ok(Self { database, unstored: Changes::default(), folder, state })
        })
        .await
    }

    pub async fn add(mut self, pairs: Vec<Pair>) -> Result<Self, Fault> {
        for Pair { key, value } in pairs {
            self.unstored.set(key[..].into(), Some(&value));
        }
        if self.unstored.bytes() < limits::RECENT_STATE_BYTES {
            return Ok(self);
        }
        blocking(move || self.store()).await
    }

    pub async fn finish(self) -> Result<Checkpoint, Fault> {
        blocking(move || {
            let Self { database, folder, state, .. } = self.store()?;
            drop(database);
            Checkpoint::open(folder, &state)
        })
        .await
    }

    fn store(mut self) -> Result<Self, Fault> {
        self.database.store(&self.unstored, self.state.scratch()?.path())?;
        self.unstored.clear();
        Ok(self)
    }
}
