//! A note, outside the log, of how far the log has been synced.
//!
//! Recovery ends at the first bad frame. That is right for a write which a power cut tore, and which
//! nobody was promised. But it would also drop acknowledged entries in silence behind a flipped bit
//! or a truncation. The mark tells the two apart: it is written only after a sync, so a log that
//! recovers less than its mark is damaged.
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

use crate::{folder::replace_file, storage::faults::OrFault};

const FILE: &str = "mark";

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Mark {
    pub segment: u64,
    pub bytes: u64,
}

impl Mark {
    pub fn read(log: &Path) -> Result<Self, Fault> {
        let bytes = fs::read(log.join(FILE)).or_fault()?;
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        match words[..] {
            [segment, bytes, check] if check == !(segment ^ bytes) => Ok(Self { segment, bytes }),
            _ => Err(Fault::Damaged("the log's mark is corrupt".into())),
        }
    }

    fn to_bytes(self) -> [[u8; 8]; 3] {
        [self.segment, self.bytes, !(self.segment ^ self.bytes)].map(u64::to_le_bytes)
    }
}

pub struct MarkFile(File);

impl MarkFile {
    pub fn create(log: &Path) -> io::Result<()> {
        replace_file(&log.join(FILE), Mark::default().to_bytes().as_flattened())
    }

    pub fn open(log: &Path) -> io::Result<Self> {
        File::options().write(true).open(log.join(FILE)).map(Self)
    }

    pub fn write(&self, mark: Mark) -> io::Result<()> {
        self.0.write_all_at(mark.to_bytes().as_flattened(), 0)
    }
}
