//! One RocksDB database of the machine's keys: the live state, or a snapshot of it.
//!
//! It takes changes only in bulk, as sorted table files, so it has no memtable and no log to fill.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use blackboard_machine::{
    Changes, Fault, View,
    keys::{self, Key},
};
use bytes::Bytes;
use itertools::Itertools;
use parking_lot::Mutex;
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, BottommostLevelCompaction, Cache, CompactOptions, DB,
    DBCompressionType, IngestExternalFileOptions, IteratorMode, LogLevel, Options, ReadOptions,
    SstFileWriter, WaitForCompactOptions, checkpoint::Checkpoint, properties,
};

use super::{
    deleted::{Deleted, Span, Tables},
    faults::OrFault,
};
use crate::{
    limits,
    raft::{encoding::decode, wire::Progress},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Create,
    Write,
    Read,
}

pub struct Database {
    db: DB,
    options: Options,
    hot: quick_cache::sync::Cache<Key, Option<Bytes>>,
    deleted: Mutex<Deleted>,
}

impl Database {
    pub fn open(path: &Path, cache: &Cache, access: Access) -> Result<Self, Fault> {
        let mut options = options(cache);
        options.create_if_missing(access == Access::Create);
        let db = match access {
            Access::Read => DB::open_for_read_only(&options, path, false),
            Access::Create | Access::Write => DB::open(&options, path),
        };
        let db = db.or_fault()?;
        Ok(Self {
            deleted: Mutex::new(Deleted::found_in(db.live_files().or_fault()?)),
            db,
            options,
            hot: quick_cache::sync::Cache::new(limits::HOT_RECORDS),
        })
    }

    pub fn progress(&self) -> Result<Progress, Fault> {
        Ok(self.get(&keys::node(), decode)?.transpose()?.unwrap_or_default())
    }

    /// Stores `changes` durably, all or nothing, by way of files in `scratch`. No one may read the
    /// changed keys here meanwhile.
    pub fn store(&self, changes: &Changes, scratch: &Path) -> Result<(), Fault> {
        let unmerged = self.db.property_int_value(properties::num_files_at_level(0)).or_fault()?;
        if unmerged > Some(limits::UNMERGED_TABLES) {
            self.db.wait_for_compact(&WaitForCompactOptions::default()).or_fault()?;
        }
        let deletions = || changes.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key);
        let last_deletion = deletions().last();
        let tables = match last_deletion {
            Some(_) => Tables::of(self.db.live_files().or_fault()?),
            None => Tables::default(),
        };
        // In a file of their own, new entries overlap nothing, and so are seldom rewritten. Where
        // old ones are deleted, a file for each table spares the tables in between.
        let erases = last_deletion.is_some_and(|key| keys::series(key).is_some());
        let file_of = |key: &Key| Some((keys::series(key)?, erases.then(|| tables.holding(key))));
        let mut files = Vec::<PathBuf>::new();
        for (_, pairs) in &changes.iter().chunk_by(|(key, _)| file_of(key)) {
            let file = scratch.join(format!("{}.sst", files.len()));
            self.write_table(&file, pairs).or_fault()?;
            files.push(file);
        }
        if !files.is_empty() {
            let mut options = IngestExternalFileOptions::default();
            options.set_move_files(true);
            self.db.ingest_external_file_opts(&options, files).or_fault()?;
        }
        if last_deletion.is_some() {
            self.deleted.lock().add(deletions().map(|key| key.clone()..=key.clone()), &tables);
        }
        for (key, value) in changes.iter().filter(|(key, _)| keys::is_hot(key)) {
            self.hot.insert(key.clone(), value.map(Bytes::copy_from_slice));
        }
        Ok(())
    }

    /// The spans in which values were deleted since this was last asked.
    pub fn take_deleted(&self) -> Vec<Span> {
        std::mem::take(&mut self.deleted.lock().0)
    }

    /// Rewrites the tables that overlap `span`, without what was deleted.
    pub fn compact(&self, span: Span) -> Result<(), Fault> {
        let mut options = CompactOptions::default();
        options.set_exclusive_manual_compaction(false);
        options.set_bottommost_level_compaction(BottommostLevelCompaction::ForceOptimized);
        self.db.compact_range_opt(Some(span.start()), Some(span.end()), &options);
        // The call has no result of its own.
        match self.db.property_int_value(properties::BACKGROUND_ERRORS).or_fault()? {
            Some(1..) => {
                // If damage is the cause, reading finds it. Else every restart would fail here again.
                let mut records = self.db.raw_iterator();
                records.seek_to_first();
                while records.valid() {
                    records.next();
                }
                records.status().or_fault()?;
                Err(Fault::Storage("a compaction failed; RocksDB's LOG file says why".into()))
            }
            _ => Ok(()),
        }
    }

    /// For a node that is about to exit. The database takes no more changes.
    pub fn cancel_compaction(&self) {
        self.db.cancel_all_background_work(false);
    }

    /// The size of the live tables.
    pub fn bytes(&self) -> u64 {
        self.db.property_int_value(properties::LIVE_SST_FILES_SIZE).ok().flatten().unwrap_or(0)
    }

    pub fn estimated_records(&self) -> u64 {
        self.db.property_int_value(properties::ESTIMATE_NUM_KEYS).ok().flatten().unwrap_or(0)
    }

    /// Links the files into a new folder.
    pub fn checkpoint(&self, path: &Path) -> Result<(), Fault> {
        Checkpoint::new(&self.db).and_then(|it| it.create_checkpoint(path)).or_fault()
    }

    /// Every key and value, in order, checked against their checksums and kept out of the cache.
    pub fn pairs(&self) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        let mut options = ReadOptions::default();
        options.fill_cache(false);
        self.iterate(options)
    }

    fn write_table<'a>(
        &self,
        file: &Path,
        pairs: impl Iterator<Item = (&'a Key, Option<&'a [u8]>)>,
    ) -> Result<(), rocksdb::Error> {
        let mut table = SstFileWriter::create(&self.options);
        table.open(file)?;
        for (key, value) in pairs {
            match value {
                Some(value) => table.put(key, value)?,
                None => table.delete(key)?,
            }
        }
        table.finish()
    }

    fn iterate(&self, options: ReadOptions) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        let pairs = self.db.iterator_opt(IteratorMode::Start, options);
        pairs.map(|pair| pair.or_fault().map(|(key, value)| (Key::from(&*key), value.into())))
    }
}

impl View for Database {
    fn get<T>(&self, key: &Key, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Fault> {
        let stored = || self.db.get_pinned(key).or_fault();
        if !keys::is_hot(key) {
            return Ok(stored()?.as_deref().map(read));
        }
        let value = match self.hot.get(key) {
            Some(value) => value,
            None => {
                let value = stored()?.as_deref().map(Bytes::copy_from_slice);
                self.hot.insert(key.clone(), value.clone());
                value
            }
        };
        Ok(value.as_deref().map(read))
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        let mut options = ReadOptions::default();
        options.set_iterate_range(range.start.to_vec()..range.end.to_vec());
        self.iterate(options)
    }
}

fn options(cache: &Cache) -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(cache);
    table.set_block_size(8 << 10);
    table.set_bloom_filter(10.0, false);
    // Indexes and filters come in small parts, through the cache, so only the busy ones take memory.
    table.set_cache_index_and_filter_blocks(true);
    table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
    table.set_partition_filters(true);
    // Each search for a new write's receipt goes through all the newest tables.
    table.set_pin_l0_filter_and_index_blocks_in_cache(true);

    let mut options = Options::default();
    options.set_block_based_table_factory(&table);
    options.set_compression_type(DBCompressionType::Lz4);
    // New records come a few MiB at a time, and should be merged into something of that size.
    options.set_max_bytes_for_level_base(16 << 20);
    options.set_target_file_size_base(16 << 20);
    options.set_max_open_files(limits::OPEN_TABLES);
    options.set_max_file_opening_threads(1);
    options.set_avoid_unnecessary_blocking_io(true);
    // Written out bit by bit, a table does not stall the log's syncs.
    options.set_bytes_per_sync(1 << 20);
    options.set_max_manifest_file_size(4 << 20);
    options.set_manifest_preallocation_size(64 << 10);
    options.set_log_level(LogLevel::Warn);
    options.set_keep_log_file_num(2);
    options.set_max_log_file_size(1 << 20);
    options.set_stats_dump_period_sec(0);
    options
}
