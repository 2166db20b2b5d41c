//! openraft's conformance suite, and what a restart makes of a store, whole or damaged.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use blackboard_machine::Fault;
use openraft::{
    EntryPayload, RaftLogReader, StorageError,
    storage::{RaftLogStorage, RaftLogStorageExt},
    testing::log::{StoreBuilder, Suite},
};
use tempfile::TempDir;

use super::{Applier, Log, Store};
use crate::{
    halt::Halt,
    limits,
    raft::{EncodedBatch, Entry, LogId, Types, Vote, wire},
    service::Wakeups,
};

fn create() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::create(&path(&folder), &Halt::default(), Arc::new(Wakeups::default()));
    (folder, store.unwrap())
}

fn reopen(folder: &TempDir) -> Result<Store, Fault> {
    Store::open(&path(folder), &Halt::default(), Arc::new(Wakeups::default()))
}

fn path(folder: &TempDir) -> PathBuf {
    folder.path().join("store")
}

fn log_id(term: u64, index: u64) -> LogId {
    wire::LogId { term, leader_id: 1, index }.into()
}

fn entry(term: u64, index: u64, bytes: usize) -> Entry {
    let batch = EncodedBatch(vec![index as u8; bytes].into());
    Entry { log_id: log_id(term, index), payload: EntryPayload::Normal(batch) }
}

fn write_ahead_file(store: &Path) -> PathBuf {
    let files = fs::read_dir(store.join("log")).unwrap().map(|file| file.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "log")).max().unwrap()
}

/// A closed store whose twenty entries are all in its write-ahead file.
async fn twenty_synced_entries() -> TempDir {
    let (folder, mut store) = create();
    for index in 0..20 {
        store.log.blocking_append([entry(1, index, 100)]).await.unwrap();
    }
    folder
}

struct Builder;

impl StoreBuilder<Types, Log, Applier, TempDir> for Builder {
    async fn build(&self) -> Result<(TempDir, Log, Applier), StorageError<Types>> {
        let (folder, store) = create();
        Ok((folder, store.log, store.applier))
    }
}

#[tokio::test]
async fn the_stores_pass_openrafts_suite() {
    Suite::test_all(Builder).await.unwrap();
}

#[tokio::test]
async fn a_restart_keeps_the_vote_and_the_log_after_a_truncation() {
    let (folder, mut store) = create();
    store.log.save_vote(&Vote::new(2, 1)).await.unwrap();
    store.log.blocking_append((0..10).map(|index| entry(1, index, 10))).await.unwrap();
    store.log.truncate_after(Some(log_id(1, 4))).await.unwrap();
    store.log.blocking_append([entry(2, 5, 10)]).await.unwrap();
    drop(store);

    let mut log = reopen(&folder).unwrap().log;
    assert_eq!(log.read_vote().await.unwrap(), Some(Vote::new(2, 1)));
    let found: Vec<_> =
        log.try_get_log_entries(3..).await.unwrap().iter().map(|it| it.log_id).collect();
    assert_eq!(found, [log_id(1, 3), log_id(1, 4), log_id(2, 5)]);
}

#[tokio::test]
async fn reads_join_the_disk_and_the_tail_without_a_gap() {
    let (_folder, mut store) = create();
    let count = 3 * limits::LOG_TAIL_BYTES as u64 / 100_000;
    for index in 0..count {
        store.log.blocking_append([entry(1, index, 100_000)]).await.unwrap();
    }
    let indexes =
        |entries: Vec<Entry>| entries.iter().map(|it| it.log_id.index).collect::<Vec<_>>();
    assert_eq!(indexes(store.log.try_get_log_entries(..).await.unwrap()), Vec::from_iter(0..count));
    for start in 0..count {
        let found = indexes(store.log.limited_get_log_entries(start, count).await.unwrap());
        assert!((1..=6).contains(&found.len()), "{found:?}");
        assert_eq!(found, Vec::from_iter(start..start + found.len() as u64));
    }
}

#[tokio::test]
async fn a_torn_write_after_the_last_sync_is_no_damage() {
    let folder = twenty_synced_entries().await;
    let file = write_ahead_file(&path(&folder));
    fs::write(&file, [fs::read(&file).unwrap(), vec![0xab; 50]].concat()).unwrap();
    let state = reopen(&folder).unwrap().log.get_log_state().await.unwrap();
    assert_eq!(state.last_log_id, Some(log_id(1, 19)));
}

#[tokio::test]
async fn losing_any_synced_entry_is_damage_and_the_evidence_stays() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes[1000] ^= 1,
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes.clear(),
    ];
    for damage in damages {
        let folder = twenty_synced_entries().await;
        let file = write_ahead_file(&path(&folder));
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();
        assert!(matches!(reopen(&folder), Err(Fault::Damaged(_))));
        assert_eq!(fs::read(&file).unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_missing_part_of_the_store_is_damage() {
    for part in ["log", "log-mark", "state-0", "log/CURRENT", "state-0/CURRENT"] {
        let folder = twenty_synced_entries().await;
        fs::rename(path(&folder).join(part), folder.path().join("elsewhere")).unwrap();
        assert!(matches!(reopen(&folder), Err(Fault::Damaged(_))), "{part}");
    }
}
