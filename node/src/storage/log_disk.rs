//! The log as it lies in RocksDB.

use std::{ops::Range, path::Path};

use blackboard_machine::Fault;
use openraft::LogIdOptionExt;
use prost::Message;
use rocksdb::{
    DB, DBCompressionType, DBRecoveryMode, Options, ReadOptions, WriteBatch, WriteOptions,
};

use super::{
    log_mark::{Mark, MarkFile},
    rocks::{self, OrFault},
};
use crate::{
    limits,
    raft::{self, Entry, LogId, Vote, encoding::decode, wire},
};

const FOLDER: &str = "log";
/// Entries lie under their big-endian index. These two sort before all of them.
const VOTE: &[u8] = &[];
const PURGED: &[u8] = &[0];

/// Something to write, in order with all the rest.
pub enum Change {
    Append(Vec<Entry>),
    Vote(Vote),
    TruncateFrom(u64),
    PurgeThrough(LogId),
}

/// What Raft needs to know of a log besides its entries.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub vote: Option<Vote>,
    pub purged: Option<LogId>,
    /// The last entry, or `purged` if none is left.
    pub last: Option<LogId>,
}

pub struct LogDisk {
    db: DB,
    mark: MarkFile,
}

impl LogDisk {
    pub fn create(store: &Path) -> Result<(), Fault> {
        let mut options = options();
        options.create_if_missing(true);
        DB::open(&options, store.join(FOLDER)).or_fault()?;
        MarkFile::create(store).or_fault()
    }

    /// Checks the whole log before it opens it for writing, which would destroy what lies behind
    /// any damage. Also returns the log's weight.
    pub fn open(store: &Path) -> Result<(Self, Head, u64), Fault> {
        let path = store.join(FOLDER);
        let (head, weight) = verify(
            &DB::open_for_read_only(&options(), &path, false).or_fault()?,
            Mark::read(store)?,
        )?;
        let db = DB::open(&options(), path).or_fault()?;
        Ok((Self { db, mark: MarkFile::open(store).or_fault()? }, head, weight))
    }

    /// Writes `changes` with one sync. `vote` is the one in force after them.
    pub fn write<'a>(
        &self,
        changes: impl Iterator<Item = &'a Change>,
        vote: Option<Vote>,
    ) -> Result<(), Fault> {
        let mut batch = WriteBatch::default();
        for change in changes {
            match change {
                Change::Append(entries) => entries.iter().for_each(|entry| {
                    batch.put(key(entry.log_id.index), wire::LogEntry::from(entry).encode_to_vec());
                }),
                Change::Vote(vote) => batch.put(VOTE, wire::Vote::from(*vote).encode_to_vec()),
                Change::TruncateFrom(index) => batch.delete_range(key(*index), key(u64::MAX)),
                Change::PurgeThrough(log_id) => {
                    batch.put(PURGED, wire::LogId::from(*log_id).encode_to_vec());
                    batch.delete_range(key(0), key(log_id.index + 1));
                }
            }
        }
        let mut synced = WriteOptions::default();
        synced.set_sync(true);
        self.db.write_opt(batch, &synced).or_fault()?;
        self.mark.write(mark(&self.db, vote)).or_fault()
    }

    /// The entries in `range`, ending early once they weigh `most_bytes`.
    pub fn read(&self, range: Range<u64>, most_bytes: usize) -> Result<Vec<Entry>, Fault> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        visit(&self.db, range, |entry| {
            bytes += raft::weight(&entry);
            entries.push(entry);
            Ok(bytes < most_bytes)
        })?;
        Ok(entries)
    }
}

fn options() -> Options {
    let mut options = rocks::options();
    options.set_write_buffer_size(limits::LOG_MEMTABLE_BYTES);
    options.set_max_write_buffer_number(4);
    options.set_recycle_log_file_num(4);
    // Chosen on purpose: it is the one mode that lets files be reused, and the mark covers its risk.
    options.set_wal_recovery_mode(DBRecoveryMode::PointInTime);
    // Entries are short-lived, and rarely read back.
    options.set_compression_type(DBCompressionType::None);
    options
}

fn verify(db: &DB, promised: Mark) -> Result<(Head, u64), Fault> {
    let vote = get::<wire::Vote>(db, VOTE)?.map(Vote::from);
    let purged = get::<wire::LogId>(db, PURGED)?.map(LogId::from);
    let found = mark(db, vote);
    if !promised.is_covered_by(found) {
        return Err(Fault::Damaged(format!("the log has shrunk from {promised:?} to {found:?}")));
    }
    let (mut last, mut weight) = (purged, 0);
    visit(db, purged.next_index()..u64::MAX, |entry| {
        if entry.log_id.index != last.next_index() {
            return Err(Fault::Damaged(format!("the log lacks entry {}", last.next_index())));
        }
        last = Some(entry.log_id);
        weight += raft::weight(&entry) as u64;
        Ok(true)
    })?;
    Ok((Head { vote, purged, last }, weight))
}

fn mark(db: &DB, vote: Option<Vote>) -> Mark {
    Mark { sequence: db.latest_sequence_number(), term: vote.map_or(0, |it| it.leader_id.term) }
}

fn get<M: Message + Default>(db: &DB, key: &[u8]) -> Result<Option<M>, Fault> {
    Ok(db.get_pinned(key).or_fault()?.map(|bytes| decode(&bytes)).transpose()?)
}

/// Visits entries in order, for as long as `visitor` returns true.
fn visit(
    db: &DB,
    range: Range<u64>,
    mut visitor: impl FnMut(Entry) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    let mut options = ReadOptions::default();
    options.fill_cache(false);
    options.set_iterate_upper_bound(key(range.end));
    let mut cursor = db.raw_iterator_opt(options);
    cursor.seek(key(range.start));
    while let Some(bytes) = cursor.value() {
        if !visitor(decode::<wire::LogEntry>(bytes)?.try_into()?)? {
            break;
        }
        cursor.next();
    }
    cursor.status().or_fault()
}

fn key(index: u64) -> [u8; 8] {
    index.to_be_bytes()
}
