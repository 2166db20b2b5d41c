//! The live state, for everyone who reads it, and its replacement by a snapshot.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use blackboard_machine::{Fault, cluster_time_ms, levels};
use parking_lot::{Mutex, RwLock};
use rocksdb::Cache;
use tempfile::TempDir;
use tokio::sync::watch;

use super::{
    Checkpoint,
    database::{Access, Database},
    faults::{OrFault, blocking},
    layers::{Layers, StateView},
};
use crate::{folder, limits};

const GENERATION_PREFIX: &str = "state-";
const SCRUBBED_FILE: &str = "scrubbed";

/// How far the state has got.
#[derive(Clone, Copy)]
pub struct Applied {
    pub index: u64,
    /// Cluster time, and when this node saw it reached.
    pub time_ms: u64,
    pub seen_at: Instant,
    pub level: u32,
}

pub struct State {
    store: PathBuf,
    pub(super) cache: Cache,
    live: RwLock<Arc<Generation>>,
    pub(super) applied: watch::Sender<Applied>,
    scrubbed: AtomicU64,
    /// Every checkpoint that still has files, and when it was taken.
    checkpoints: Mutex<Vec<(Instant, Weak<TempDir>)>>,
    /// Those that wait for a comparison, by the index of their last entry.
    pub(super) kept: Mutex<HashMap<u64, Checkpoint>>,
}

pub(super) struct Generation {
    pub layers: Layers,
    /// Declared second, so that the database closes before its files go.
    folder: GenerationFolder,
}

/// Removes itself once a later generation exists.
struct GenerationFolder {
    store: PathBuf,
    number: u64,
}

impl State {
    pub(super) fn create(store: &Path) -> Result<(), Fault> {
        Database::open(&generation_path(store, 0), &Cache::new_lru_cache(0), Access::Create)
            .map(drop)
    }

    pub(super) fn open(store: &Path) -> Result<Self, Fault> {
        let mut numbers = folder::numbered(store, GENERATION_PREFIX).or_fault()?;
        let newest = numbers.pop().ok_or_else(|| Fault::Damaged("the state is missing".into()))?;
        let cache = Cache::new_lru_cache(limits::BLOCK_CACHE_BYTES);
        let live = Generation::open(store, newest, &cache)?;
        let leftovers = numbers.into_iter().map(|number| generation_path(store, number));
        leftovers
            .chain([store.join("scratch")])
            .try_for_each(|it| folder::remove_folder(&it))
            .or_fault()?;
        fs::create_dir(store.join("scratch")).or_fault()?;
        let applied = watch::Sender::new(live.applied()?);
        // Without this note, the node only scrubs once more.
        let note = fs::read_to_string(store.join(SCRUBBED_FILE)).unwrap_or_default();
        let scrubbed = AtomicU64::new(note.parse().unwrap_or(0));
        Ok(Self {
            store: store.to_owned(),
            cache,
            live: RwLock::new(Arc::new(live)),
            applied,
            scrubbed,
            checkpoints: Mutex::default(),
            kept: Mutex::default(),
        })
    }

    /// Runs `reader` on one consistent view.
    pub fn read<T>(&self, reader: impl FnOnce(&StateView) -> T) -> T {
        self.live.read().layers.read(reader)
    }

    pub fn applied(&self) -> Applied {
        *self.applied.borrow()
    }

    pub async fn wait_for(&self, index: u64) {
        let _ = self.applied.subscribe().wait_for(|applied| applied.index >= index).await;
    }

    /// Makes the state durable, which spares the next start from applying the log again.
    pub async fn flush(self: Arc<Self>) -> Result<(), Fault> {
        blocking(move || self.live().layers.flush(self.scratch()?.path())).await
    }

    /// Takes whatever has been deleted so far out of the live tables.
    pub async fn compact(self: &Arc<Self>) -> Result<(), Fault> {
        self.clone().flush().await?;
        let live = self.live();
        for span in live.layers.database.take_deleted() {
            let live = live.clone();
            blocking(move || live.layers.database.compact(span)).await?;
        }
        // If a snapshot has taken its place, dropping it removes its files.
        blocking(move || {
            drop(live);
            Ok(())
        })
        .await
    }

    pub fn has_checkpoint_from_before(&self, time: Instant) -> bool {
        self.checkpoints
            .lock()
            .iter()
            .any(|(taken_at, files)| *taken_at <= time && files.strong_count() > 0)
    }

    pub fn take_kept(&self, index: u64) -> Option<Checkpoint> {
        self.kept.lock().remove(&index)
    }

    pub fn stored_bytes(&self) -> u64 {
        self.live.read().layers.database.bytes()
    }

    pub fn cancel_compaction(&self) {
        self.live().layers.database.cancel_compaction();
    }

    /// How many of the machine's purges have left no trace in the store's files.
    pub fn scrubbed(&self) -> u64 {
        self.scrubbed.load(Ordering::Relaxed)
    }

    pub async fn note_scrubbed(self: Arc<Self>, purges: u64) -> Result<(), Fault> {
        blocking(move || {
            let file = self.store.join(SCRUBBED_FILE);
            folder::replace_file(&file, purges.to_string().as_bytes()).or_fault()?;
            self.scrubbed.store(purges, Ordering::Relaxed);
            Ok(())
        })
        .await
    }

    pub(super) fn live(&self) -> Arc<Generation> {
        self.live.read().clone()
    }

    /// An empty folder on the store's file system, which goes away when it is dropped.
    pub(super) fn scratch(&self) -> Result<TempDir, Fault> {
        TempDir::new_in(self.store.join("scratch")).or_fault()
    }

    /// The same for a checkpoint of the live state, which a scrub must know of.
    pub(super) fn checkpoint_folder(&self) -> Result<(Arc<TempDir>, Instant), Fault> {
        let (folder, mut checkpoints) = (Arc::new(self.scratch()?), self.checkpoints.lock());
        let taken_at = Instant::now();
        checkpoints.retain(|(_, files)| files.strong_count() > 0);
        checkpoints.push((taken_at, Arc::downgrade(&folder)));
        Ok((folder, taken_at))
    }

    /// Makes a copy of the database at `source` the live state. One rename decides it, so a crash
    /// leaves either the old state or the new one.
    pub(super) fn replace(&self, source: &Path) -> Result<(), Fault> {
        let (staged, number) = (self.scratch()?, self.live().folder.number + 1);
        copy_database(source, staged.path()).or_fault()?;
        fs::rename(staged.keep(), generation_path(&self.store, number)).or_fault()?;
        folder::sync(&self.store).or_fault()?;
        let live = Generation::open(&self.store, number, &self.cache)?;
        let applied = live.applied()?;
        let replaced = std::mem::replace(&mut *self.live.write(), Arc::new(live));
        self.applied.send_replace(applied);
        drop(replaced);
        Ok(())
    }
}

impl Generation {
    fn open(store: &Path, number: u64, cache: &Cache) -> Result<Self, Fault> {
        let database = Database::open(&generation_path(store, number), cache, Access::Write)?;
        Ok(Self {
            layers: Layers::new(database),
            folder: GenerationFolder { store: store.to_owned(), number },
        })
    }

    fn applied(&self) -> Result<Applied, Fault> {
        Ok(Applied {
            index: self.layers.database.progress()?.applied.map_or(0, |log_id| log_id.index),
            time_ms: cluster_time_ms(&self.layers.database)?,
            seen_at: Instant::now(),
            level: levels::current(&self.layers.database)?,
        })
    }
}

impl Drop for GenerationFolder {
    fn drop(&mut self) {
        if generation_path(&self.store, self.number + 1).exists() {
            // The next start removes what this leaves.
            let _ = fs::remove_dir_all(generation_path(&self.store, self.number));
        }
    }
}

fn generation_path(store: &Path, number: u64) -> PathBuf {
    store.join(format!("{GENERATION_PREFIX}{number}"))
}

/// Tables never change, so they are linked. The few other files are copied.
fn copy_database(source: &Path, target: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let copy = target.join(entry.file_name());
        if copy.extension().is_some_and(|extension| extension == "sst") {
            fs::hard_link(entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), &copy)?;
        }
        folder::sync(&copy)?;
    }
    folder::sync(target)
}
