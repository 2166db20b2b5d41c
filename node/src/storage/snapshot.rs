//! Snapshots: checkpoints of the state, which travel as a stream of keys and values.
//!
//! Reading a checkpoint key by key verifies every checksum, so a damaged node finds out before it
//! spreads anything. Neither side holds more than a few chunks in memory.

use std::{path::PathBuf, sync::Arc, time::Instant};

use blackboard_machine::{
    Changes, Fault, cluster_time_ms, levels,
    restore::{self, Pair, Pairs},
};
use futures::Stream;
use openraft::{EntryPayload, LogIdOptionExt};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::{runtime::Handle, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;

use super::{
    Log, State,
    applier::run_batch,
    at_low_priority,
    database::{Access, Database},
    faults::{OrFault, blocking},
    layers::Layers,
};
use crate::{limits, raft::SnapshotMeta};

const DATABASE: &str = "database";

/// A complete database that no longer changes. Its files last as long as any clone of this.
#[derive(Clone)]
pub struct Checkpoint {
    folder: Arc<TempDir>,
    /// Read from the database itself, so it cannot disagree with it.
    pub meta: SnapshotMeta,
    /// It holds no table that was gone by then.
    pub taken_at: Instant,
    pub summary: Summary,
}

/// What a backup says of the state in it.
#[derive(Clone, Copy)]
pub struct Summary {
    pub time_ms: u64,
    pub level: u32,
    pub restoring: bool,
    pub estimated_records: u64,
}

impl Checkpoint {
    pub async fn of(state: Arc<State>) -> Result<Self, Fault> {
        blocking(move || Self::take(&state)).await
    }

    pub(super) fn take(state: &State) -> Result<Self, Fault> {
        let (folder, taken_at) = state.checkpoint_folder()?;
        let live = state.live();
        live.layers.flush(folder.path())?;
        live.layers.database.checkpoint(&folder.path().join(DATABASE))?;
        Self::open(folder, taken_at, state)
    }

    fn open(folder: Arc<TempDir>, taken_at: Instant, state: &State) -> Result<Self, Fault> {
        let database = Database::open(&folder.path().join(DATABASE), &state.cache, Access::Read)?;
        let summary = Summary {
            time_ms: cluster_time_ms(&database)?,
            level: levels::current(&database)?,
            restoring: restore::under_way(&database)?.is_some(),
            estimated_records: database.estimated_records(),
        };
        Ok(Self { meta: database.progress()?.try_into()?, folder, taken_at, summary })
    }

    /// Applies the rest of the log to it, committed or not. Only a recovery may use the result.
    pub async fn brought_forward(self, state: Arc<State>, log: Log) -> Result<Self, Fault> {
        blocking(move || {
            let layers = Layers::new(Database::open(&self.path(), &state.cache, Access::Write)?);
            let mut next = self.meta.last_log_id.next_index();
            let read = |next| {
                Handle::current().block_on(log.read(next..u64::MAX, limits::REPLICATION_BYTES))
            };
            while let entries @ [_, ..] = &read(next).or_fault()?[..] {
                for entry in entries {
                    next = entry.log_id.index + 1;
                    if let EntryPayload::Normal(batch) = &entry.payload {
                        let writes =
                            layers.read(|view| run_batch(view, batch.0.clone(), false))?.writes;
                        if layers.write(&writes) >= limits::RECENT_STATE_BYTES {
                            layers.flush(state.scratch()?.path())?;
                        }
                    }
                }
            }
            layers.flush(state.scratch()?.path())?;
            drop(layers);
            Self::open(self.folder, self.taken_at, &state)
        })
        .await
    }

    /// How many records it has, and a hash of them all.
    pub async fn digest(self) -> Result<(u64, [u8; 32]), Fault> {
        // The shared cache would answer for blocks that have since rotted on the disk.
        let cache = rocksdb::Cache::new_lru_cache(limits::REPLICATION_BYTES);
        let hash_all = move || {
            let (mut records, mut hash) = (0, Sha256::new());
            for pair in Database::open(&self.path(), &cache, Access::Read)?.pairs() {
                let (key, value) = pair?;
                for part in [&*key, &value] {
                    hash.update((part.len() as u32).to_le_bytes());
                    hash.update(part);
                }
                records += 1;
            }
            Ok((records, hash.finalize().into()))
        };
        blocking(|| at_low_priority(hash_all)).await
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path().join(DATABASE)
    }

    /// Reads the checkpoint, no faster than the stream is taken.
    pub fn chunks(self, state: &State) -> impl Stream<Item = Result<Pairs, Fault>> + use<> {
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
                        if sender
                            .blocking_send(Ok(Pairs { pairs: std::mem::take(&mut chunk) }))
                            .is_err()
                        {
                            break;
                        }
                    }
                }
                Ok(Pairs { pairs: chunk })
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

    pub async fn add(mut self, Pairs { pairs }: Pairs) -> Result<Self, Fault> {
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
            Checkpoint::open(Arc::new(folder), Instant::now(), &state)
        })
        .await
    }

    fn store(mut self) -> Result<Self, Fault> {
        self.database.store(&self.unstored, self.state.scratch()?.path())?;
        self.unstored.clear();
        Ok(self)
    }
}
