//! One RocksDB database of the machine's keys: the live state, or a snapshot of it.

use std::{ops::Range, path::Path};

use blackboard_machine::{
    Fault, View,
    keys::{self, Key},
};
use bytes::Bytes;
use rocksdb::{
    BlockBasedIndexType, BlockBasedOptions, Cache, ColumnFamily, ColumnFamilyDescriptor, DB,
    DBCompressionType, ErrorKind, FlushOptions, ReadOptions, Snapshot, WriteBatch, WriteOptions,
    checkpoint::Checkpoint,
};

use super::rocks::{self, OrFault};
use crate::{
    limits,
    raft::{encoding::decode, wire::Progress},
};

/// Small records, written all over their key range and compacted often.
const RECORDS: &str = "default";
/// Entries arrive in key order, so on their own they are seldom rewritten.
const ENTRIES: &str = "entries";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Create,
    Write,
    Read,
}

pub struct Database(DB);

/// Changes to be written together.
pub struct Changes<'a> {
    database: &'a Database,
    batch: WriteBatch,
}

/// The database as it was at one moment.
pub struct StateView<'a> {
    database: &'a Database,
    options: ReadOptions,
    snapshot: Snapshot<'a>,
}

impl Database {
    pub fn open(path: &Path, cache: &Cache, access: Access) -> Result<Self, Fault> {
        let mut options = rocks::options();
        options.create_if_missing(access == Access::Create);
        options.create_missing_column_families(access == Access::Create);
        // With no write-ahead log, this is what keeps the two families at the same entry.
        options.set_atomic_flush(true);
        let families = [RECORDS, ENTRIES].map(|name| family(name, cache));
        let db = match access {
            Access::Read => DB::open_cf_descriptors_read_only(&options, path, families, false),
            Access::Create | Access::Write => DB::open_cf_descriptors(&options, path, families),
        };
        db.or_fault().map(Self)
    }

    pub fn view(&self) -> StateView<'_> {
        let (snapshot, mut options) = (self.0.snapshot(), ReadOptions::default());
        options.set_snapshot(&snapshot);
        StateView { database: self, options, snapshot }
    }

    pub fn progress(&self) -> Result<Progress, Fault> {
        Ok(decode(&self.view().get(&keys::node())?.unwrap_or_default())?)
    }

    pub fn changes(&self) -> Changes<'_> {
        Changes { database: self, batch: WriteBatch::default() }
    }

    /// Makes everything that was written durable.
    pub fn flush(&self) -> Result<(), Fault> {
        self.0.flush_cfs_opt(&self.families(), &FlushOptions::default()).or_fault()
    }

    /// Flushes, and links the files into a new folder.
    pub fn checkpoint(&self, path: &Path) -> Result<(), Fault> {
        Checkpoint::new(&self.0).and_then(|it| it.create_checkpoint(path)).or_fault()
    }

    /// Every key and value, in order, checked against their checksums and kept out of the cache.
    pub fn pairs(&self) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        self.families().into_iter().flat_map(|family| {
            let mut options = ReadOptions::default();
            options.fill_cache(false);
            self.iterate(family, options)
        })
    }

    fn iterate(
        &self,
        family: &ColumnFamily,
        options: ReadOptions,
    ) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> + use<'_> {
        let pairs = self.0.iterator_cf_opt(family, options, rocksdb::IteratorMode::Start);
        pairs.map(|pair| pair.or_fault().map(|(key, value)| (key.into(), value.into())))
    }

    fn families(&self) -> [&ColumnFamily; 2] {
        [RECORDS, ENTRIES].map(|name| self.family(name))
    }

    fn family_of(&self, key: &[u8]) -> &ColumnFamily {
        self.family(if keys::is_entry(key) { ENTRIES } else { RECORDS })
    }

    fn family(&self, name: &str) -> &ColumnFamily {
        self.0.cf_handle(name).expect("both families were opened")
    }
}

fn family(name: &str, cache: &Cache) -> ColumnFamilyDescriptor {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(cache);
    // Indexes and filters come in small parts, through the cache, so only the busy ones take memory.
    table.set_cache_index_and_filter_blocks(true);
    table.set_index_type(BlockBasedIndexType::TwoLevelIndexSearch);
    let mut options = rocks::options();
    options.set_write_buffer_size(limits::STATE_MEMTABLE_BYTES);
    options.set_compression_type(DBCompressionType::Lz4);
    if name == RECORDS {
        // Every write looks for its receipt, which is almost never there.
        table.set_bloom_filter(10.0, false);
        table.set_partition_filters(true);
        options.set_memtable_prefix_bloom_ratio(0.02);
        options.set_memtable_whole_key_filtering(true);
    } else {
        table.set_block_size(16 << 10);
    }
    options.set_block_based_table_factory(&table);
    ColumnFamilyDescriptor::new(name, options)
}

impl Changes<'_> {
    pub fn set(&mut self, key: &[u8], value: Option<&[u8]>) {
        let family = self.database.family_of(key);
        match value {
            Some(value) => self.batch.put_cf(family, key, value),
            None => self.batch.delete_cf(family, key),
        }
    }

    /// Returns false, having written nothing, if RocksDB is behind with its flushes or compactions.
    pub fn try_write(self) -> Result<bool, Fault> {
        let mut options = WriteOptions::default();
        options.disable_wal(true);
        options.set_no_slowdown(true);
        options.set_memtable_insert_hint_per_batch(true);
        match self.database.0.write_opt(self.batch, &options) {
            Err(error) if error.kind() == ErrorKind::Incomplete => Ok(false),
            result => result.or_fault().map(|()| true),
        }
    }
}

impl View for StateView<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Fault> {
        let value =
            self.database.0.get_pinned_cf_opt(self.database.family_of(key), key, &self.options);
        Ok(value.or_fault()?.map(|value| Bytes::copy_from_slice(&value)))
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        let family = self.database.family_of(&range.start);
        let mut options = ReadOptions::default();
        options.set_snapshot(&self.snapshot);
        options.set_iterate_range(range);
        self.database.iterate(family, options)
    }
}
