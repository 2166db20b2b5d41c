//! What both databases share: their base options, and what their errors mean.

use std::io;

use blackboard_machine::Fault;
use rocksdb::{ErrorKind, LogLevel, Options};

use crate::limits;

pub fn options() -> Options {
    let mut options = Options::default();
    options.set_max_open_files(limits::OPEN_TABLES);
    options.set_max_file_opening_threads(1);
    // Each database has a single writer.
    options.set_allow_concurrent_memtable_write(false);
    options.set_avoid_unnecessary_blocking_io(true);
    // Written out bit by bit, a flush or a compaction does not stall the log's syncs.
    options.set_bytes_per_sync(1 << 20);
    options.set_max_manifest_file_size(4 << 20);
    options.set_manifest_preallocation_size(64 << 10);
    options.set_log_level(LogLevel::Warn);
    options.set_keep_log_file_num(2);
    options.set_max_log_file_size(1 << 20);
    options.set_stats_dump_period_sec(0);
    options
}

/// Tells damage, which loses the node, from a disk that is only full or failing for now.
pub trait OrFault<T> {
    fn or_fault(self) -> Result<T, Fault>;
}

impl<T> OrFault<T> for Result<T, rocksdb::Error> {
    fn or_fault(self) -> Result<T, Fault> {
        self.map_err(|error| match error.kind() {
            // The options are fixed, so an invalid argument is a file that no longer fits them.
            ErrorKind::Corruption | ErrorKind::NotFound | ErrorKind::InvalidArgument => {
                Fault::Damaged(error.into_string())
            }
            // RocksDB's C interface gives a missing file no code of its own.
            _ if error.as_ref().contains("No such file") => Fault::Damaged(error.into_string()),
            _ => Fault::Storage(error.into_string()),
        })
    }
}

impl<T> OrFault<T> for io::Result<T> {
    fn or_fault(self) -> Result<T, Fault> {
        self.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Fault::Damaged(error.to_string()),
            _ => Fault::Storage(error.to_string()),
        })
    }
}

/// Runs work that waits for the disk, away from the threads that serve.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let cancelled = |_| Err(Fault::Storage("the node is stopping".into()));
    tokio::task::spawn_blocking(work).await.unwrap_or_else(cancelled)
}
