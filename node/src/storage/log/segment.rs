//! One file of the log.
//!
//! ```text
//! salt (8 bytes), then frames of:  length (4) | `LogRecord` | checksum (8)
//! ```
//!
//! Each checksum is seeded with the eight bytes before its frame, so the frames form a chain that
//! starts at the random salt. Whatever lies past the end, be it zeros, a torn write or the frames of
//! the file's earlier life, cannot pass for part of that chain.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::FileExt,
    path::Path,
};

use prost::Message;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{limits, raft::wire::LogRecord};

const SEED_BYTES: usize = 8;
const LENGTH_BYTES: usize = 4;
/// One page. The kernel keeps larger writes together, and would later sync all of one for a byte.
const ZEROS: [u8; 4096] = [0; 4096];

/// Where a frame lies in its file, from its seed to its checksum.
#[derive(Clone, Copy)]
pub struct Span {
    start: u32,
    end: u32,
}

/// The frames of a file's content, up to the first that is not whole.
pub fn frames(content: &[u8]) -> impl Iterator<Item = (Span, &[u8])> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let record = unframe(content.get(start..)?)?;
        let next = start + SEED_BYTES + LENGTH_BYTES + record.len();
        let span = Span { start: start as u32, end: (next + SEED_BYTES) as u32 };
        start = next;
        Some((span, record))
    })
}

/// The record at `span`, or `None` if it fails its checksum.
pub fn read(file: &File, span: Span) -> io::Result<Option<Vec<u8>>> {
    let mut frame = vec![0; (span.end - span.start) as usize];
    file.read_exact_at(&mut frame, span.start.into())?;
    Ok(unframe(&frame).map(Vec::from))
}

fn unframe(bytes: &[u8]) -> Option<&[u8]> {
    let (seed, rest) = bytes.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let (record, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    (*rest.first_chunk()? == checksum(*seed, record)).then_some(record)
}

fn checksum(seed: [u8; SEED_BYTES], record: &[u8]) -> [u8; SEED_BYTES] {
    xxh3_64_with_seed(record, u64::from_le_bytes(seed)).to_le_bytes()
}

/// Makes a file for a segment. A sync that only overwrites takes half as long as one that grows the
/// file, which is what filling it with zeros buys.
pub fn create(path: &Path, zeroed: bool) -> io::Result<()> {
    let mut file = File::create(path)?;
    if zeroed {
        for _ in 0..limits::LOG_SEGMENT_BYTES / ZEROS.len() as u64 {
            file.write_all(&ZEROS)?;
        }
    }
    file.sync_data()
}

/// The segment that takes new frames.
pub struct Appender {
    file: File,
    /// How much of the chain is synced.
    synced: u64,
    syncs: u64,
    /// What follows that, and is still to be written.
    pending: Vec<u8>,
    seed: [u8; SEED_BYTES],
}

impl Appender {
    /// Starts a new chain, over whatever the file holds.
    pub fn start(file: File) -> Self {
        let seed: [u8; SEED_BYTES] = rand::random();
        Self { file, synced: 0, syncs: 0, pending: seed.into(), seed }
    }

    /// Goes on after the frame at `last`. All past `synced` is to be written again, because after a
    /// failed sync the kernel may show bytes that it will never put on the disk.
    pub fn resume(file: File, content: &[u8], synced: u64, last: Span) -> Self {
        let chain = &content[..last.end as usize];
        let seed = *chain.last_chunk().expect("a frame ends in its checksum");
        let pending = chain[synced as usize..].into();
        Self { file, synced, syncs: 0, pending, seed }
    }

    pub fn end(&self) -> u64 {
        self.synced + self.pending.len() as u64
    }

    pub fn mean_write_bytes(&self) -> u64 {
        self.synced / self.syncs.max(1)
    }

    pub fn push(&mut self, record: &LogRecord) -> Span {
        let start = self.end() as u32 - SEED_BYTES as u32;
        self.pending.extend((record.encoded_len() as u32).to_le_bytes());
        let record_start = self.pending.len();
        record.encode(&mut self.pending).expect("a vector grows");
        self.seed = checksum(self.seed, &self.pending[record_start..]);
        self.pending.extend(self.seed);
        Span { start, end: self.end() as u32 }
    }

    pub fn sync(&mut self) -> io::Result<()> {
        let end = self.end();
        self.file.write_all_at(&self.pending, self.synced)?;
        self.file.sync_data()?;
        (self.synced, self.syncs) = (end, self.syncs + 1);
        self.pending.clear();
        self.pending.shrink_to(limits::BATCH_BYTES * 2);
        Ok(())
    }
}

impl Span {
    pub fn end(self) -> u64 {
        self.end.into()
    }

    pub fn bytes(self) -> u64 {
        (self.end - self.start).into()
    }
}
