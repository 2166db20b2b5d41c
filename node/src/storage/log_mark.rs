//! A note, outside the log, of how far the log has been synced.
//!
//! RocksDB ends its recovery at the first bad record. That is right for a write which a power cut
//! tore, and which nobody was promised. But it would also drop acknowledged entries in silence
//! behind a flipped bit or a truncation. The mark tells the two apart: it is written only after a
//! sync, so a log that recovers less than its mark is damaged.
//!
//! The mark itself is left to the kernel to write back, which keeps it off the path of a write.
//! After a power cut it may be behind, but it is never ahead.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::Path,
};

use blackboard_machine::Fault;

use super::rocks::OrFault;
use crate::folder::replace_file;

const FILE: &str = "log-mark";

#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    /// RocksDB's count of the log's changes, which truncation and purging only raise.
    pub sequence: u64,
    /// The term of the vote.
    pub term: u64,
}

impl Mark {
    pub fn read(store: &Path) -> Result<Self, Fault> {
        let bytes = fs::read(store.join(FILE)).or_fault()?;
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        match words[..] {
            [sequence, term, check] if check == !(sequence ^ term) => Ok(Self { sequence, term }),
            _ => Err(Fault::Damaged(format!("the file {FILE} is corrupt"))),
        }
    }

    pub fn is_covered_by(self, found: Self) -> bool {
        self.sequence <= found.sequence && self.term <= found.term
    }

    fn to_bytes(self) -> [[u8; 8]; 3] {
        [self.sequence, self.term, !(self.sequence ^ self.term)].map(u64::to_le_bytes)
    }
}

pub struct MarkFile(File);

impl MarkFile {
    pub fn create(store: &Path) -> io::Result<()> {
        replace_file(&store.join(FILE), Mark::default().to_bytes().as_flattened())
    }

    pub fn open(store: &Path) -> io::Result<Self> {
        File::options().write(true).open(store.join(FILE)).map(Self)
    }

    pub fn write(&self, mark: Mark) -> io::Result<()> {
        self.0.write_all_at(mark.to_bytes().as_flattened(), 0)
    }
}
