//! What the errors of the disk mean.

use std::io;

use blackboard_machine::Fault;
use rocksdb::ErrorKind;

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
            io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => {
                Fault::Damaged(error.to_string())
            }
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
