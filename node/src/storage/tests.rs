//! openraft's conformance suite, and what a restart makes of a store, whole or damaged.

use std::{fs, path::PathBuf, sync::Arc};

use blackboard_machine::{Changes, Fault, View};
use openraft::{
    EntryPayload, RaftLogReader, StorageError,
    storage::{RaftLogStorage, RaftLogStorageExt},
    testing::log::{StoreBuilder, Suite},
};
use tempfile::TempDir;

use super::{Applier, Log, State, Store};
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

/// The first segment of the log, and its content without the zeros that follow it.
fn first_segment(folder: &TempDir) -> (PathBuf, Vec<u8>) {
    let file = path(folder).join("log/segment-0");
    let mark = fs::read(path(folder).join("log/mark")).unwrap();
    let end = u64::from_le_bytes(mark[8..16].try_into().unwrap());
    (file.clone(), fs::read(file).unwrap()[..end as usize].into())
}

/// A closed store whose twenty entries are all in one segment.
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
    let (file, bytes) = first_segment(&folder);
    fs::write(&file, [bytes, vec![0xab; 50]].concat()).unwrap();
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
        let (file, mut bytes) = first_segment(&folder);
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();
        assert!(matches!(reopen(&folder), Err(Fault::Damaged(_))));
        assert_eq!(fs::read(&file).unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_missing_part_of_the_store_is_damage() {
    for part in ["log", "log/mark", "log/segment-0", "state-0", "state-0/CURRENT"] {
        let folder = twenty_synced_entries().await;
        fs::rename(path(&folder).join(part), folder.path().join("elsewhere")).unwrap();
        assert!(matches!(reopen(&folder), Err(Fault::Damaged(_))), "{part}");
    }
}

/// Fills about five segments, and returns the index of the last entry.
async fn fill_segments(log: &mut Log, first: u64) -> u64 {
    let last = first + 5 * limits::LOG_SEGMENT_BYTES / 1_000_000;
    for index in first..=last {
        log.blocking_append([entry(1, index, 1_000_000)]).await.unwrap();
    }
    last
}

#[tokio::test]
async fn purged_segments_are_reused_and_their_old_entries_stay_gone() {
    let (folder, mut store) = create();
    store.log.save_vote(&Vote::new(1, 1)).await.unwrap();
    let purged = fill_segments(&mut store.log, 0).await;
    store.log.purge(log_id(1, purged)).await.unwrap();
    let last = fill_segments(&mut store.log, purged + 1).await;
    drop(store);
    assert!(fs::read_dir(path(&folder).join("log")).unwrap().count() <= 7);

    let mut log = Log::open(&path(&folder), Halt::default()).unwrap();
    assert_eq!(log.read_vote().await.unwrap(), Some(Vote::new(1, 1)));
    let found = log.try_get_log_entries(..).await.unwrap();
    assert!(found.iter().map(|it| it.log_id.index).eq(purged + 1..=last));
}

#[tokio::test]
async fn a_missing_or_shortened_segment_is_damage_wherever_it_lies() {
    let (folder, mut store) = create();
    fill_segments(&mut store.log, 0).await;
    drop(store);
    for segment in [0, 2, 4] {
        let file = path(&folder).join(format!("log/segment-{segment}"));
        let bytes = fs::read(&file).unwrap();
        fs::remove_file(&file).unwrap();
        assert!(matches!(reopen(&folder), Err(Fault::Damaged(_))), "{segment}");
        fs::write(&file, &bytes[..1_500_000]).unwrap();
        assert!(matches!(reopen(&folder), Err(Fault::Damaged(_))), "{segment}");
        fs::write(&file, bytes).unwrap();
    }
    reopen(&folder).unwrap();
}

#[tokio::test]
async fn the_state_reads_the_same_before_and_after_a_flush_and_a_restart() {
    let (folder, store) = create();
    let write = |pairs: &[(u8, Option<&[u8]>)]| {
        let mut changes = Changes::default();
        // 128 starts the key of a case, which is cached.
        pairs.iter().for_each(|&(key, value)| changes.set([128, key][..].into(), value));
        store.state.live().layers.write(&changes);
    };
    let check = |state: &State, expected: &[&[u8]]| {
        state.read(|view| {
            let got =
                (1..=3).filter_map(|key| view.get(&[128, key][..].into(), <[u8]>::to_vec).unwrap());
            let scanned = view.scan([128][..].into()..[129][..].into()).map(|pair| pair.unwrap().1);
            assert_eq!(got.collect::<Vec<_>>(), expected);
            assert_eq!(scanned.collect::<Vec<_>>(), expected);
        });
    };
    write(&[(1, Some(b"old")), (2, Some(b"doomed"))]);
    store.state.clone().flush().await.unwrap();
    check(&store.state, &[b"old", b"doomed"]);
    write(&[(1, Some(b"new")), (2, None), (3, Some(b"added"))]);
    check(&store.state, &[b"new", b"added"]);
    store.state.clone().flush().await.unwrap();
    check(&store.state, &[b"new", b"added"]);
    drop(store);
    check(&reopen(&folder).unwrap().state, &[b"new", b"added"]);
}

#[tokio::test]
async fn a_flipped_bit_that_a_compaction_meets_first_is_damage() {
    let key = |number: u32| [&[130], &number.to_be_bytes()[..]].concat()[..].into();
    // Through the values, the filters, the index and the footer.
    for thousandths in (0..950).step_by(50).chain(950..1000) {
        let (folder, store) = create();
        let mut changes = Changes::default();
        (0..2000).for_each(|it| changes.set(key(it), Some(&it.pow(2).to_be_bytes())));
        store.state.live().layers.write(&changes);
        store.state.clone().flush().await.unwrap();
        changes.clear();
        [0, 1999].into_iter().for_each(|it| changes.set(key(it), None));
        store.state.live().layers.write(&changes);
        store.state.clone().flush().await.unwrap();
        drop(store);

        let files = fs::read_dir(path(&folder).join("state-0")).unwrap().map(|it| it.unwrap());
        let tables = files.filter(|it| it.file_name().to_string_lossy().ends_with(".sst"));
        let table = tables.max_by_key(|it| it.metadata().unwrap().len()).unwrap().path();
        let mut bytes = fs::read(&table).unwrap();
        let offset = bytes.len() * thousandths / 1000;
        bytes[offset] ^= 1;
        fs::write(table, bytes).unwrap();

        let compact = async {
            let state = reopen(&folder)?.state;
            state.compact().await?;
            let all = key(0)..key(2000);
            state.read(|view| view.scan(all).try_fold(0, |count, it| it.map(|_| count + 1)))
        };
        let outcome = compact.await;
        assert!(matches!(outcome, Ok(1998) | Err(Fault::Damaged(_))), "{offset}: {outcome:?}");
    }
}
