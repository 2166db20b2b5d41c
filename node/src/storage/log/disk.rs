//! The log as it lies on disk: numbered segments, each of which opens with the head so far.
//!
//! A segment whose entries are all purged stays until a new one is needed, and is then overwritten.
//! One that was sealed is deleted instead, since it may hold something that was erased.

use std::{
    fs::{self, File},
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use blackboard_machine::Fault;
use parking_lot::{Mutex, RwLock};

use super::{
    index::{Head, Index, Place},
    mark::{Mark, MarkFile},
    segment::{self, Appender, Span},
};
use crate::{
    folder, limits,
    raft::{
        self, Entry,
        encoding::decode,
        wire::{LogRecord, log_record::Record},
    },
    storage::{at_low_priority, faults::OrFault},
};

const FOLDER: &str = "log";
const SEGMENT_PREFIX: &str = "segment-";
/// A segment has this name until its first record is synced.
const UNFINISHED: &str = "next";
/// A file that has never held an entry, for the segment after a seal.
const UNUSED: &str = "unused";

/// Something to write, in order with all the rest.
pub enum Change {
    Append(Vec<Entry>),
    /// A vote, a truncation or a purge.
    Head(Head),
    /// Moves on to the file that [`Files::prepare_seal`] made.
    Seal,
}

/// The side of the files that any thread may read.
pub struct Files {
    path: PathBuf,
    index: Mutex<Index>,
    /// Held for reading while a segment is, so that it is not overwritten meanwhile.
    in_use: RwLock<()>,
    pub holds_sealed: AtomicBool,
}

/// The side that writes.
pub struct Disk {
    pub files: Arc<Files>,
    /// The numbers of the segments, oldest first.
    segments: Vec<u64>,
    /// The segments below this number are sealed.
    first_unsealed: u64,
    appender: Appender,
    mark: MarkFile,
    /// Makes the next segment, when there is none to reuse.
    preparation: Option<JoinHandle<io::Result<()>>>,
}

impl Disk {
    pub fn create(store: &Path) -> io::Result<()> {
        let path = store.join(FOLDER);
        fs::create_dir(&path)?;
        segment::create(&path.join(UNFINISHED), true)?;
        start_segment(&path, 0, Head::default())?;
        MarkFile::create(&path)
    }

    /// Checks the whole log, and changes nothing if it is damaged. Also returns the log's weight.
    pub fn open(store: &Path) -> Result<(Self, u64), Fault> {
        let path = store.join(FOLDER);
        let (segments, promised) =
            (folder::numbered(&path, SEGMENT_PREFIX).or_fault()?, Mark::read(&path)?);
        let (mut index, mut newest) = (Index::default(), None);
        for &segment in &segments {
            let content = fs::read(segment_path(&path, segment)).or_fault()?;
            let last = replay(&mut index, segment, &content, newest.take().is_none())?;
            newest = Some((segment, content, last));
        }
        let (segment, content, last) = newest.ok_or_else(|| damaged("has no segment"))?;
        let found = Mark { segment, bytes: last.end() };
        if found < promised {
            return Err(damaged(format!("has shrunk from {promised:?} to {found:?}")));
        }
        if let Some(missing) = index.first_missing() {
            return Err(damaged(format!("lacks entry {missing}")));
        }
        let weight = index.places.values().map(|place| place.span.bytes()).sum();
        let file = File::options().write(true).open(segment_path(&path, segment)).or_fault()?;
        let synced = if promised.segment == segment { promised.bytes } else { 0 };
        let mut disk = Self {
            appender: Appender::resume(file, &content, synced, last),
            mark: MarkFile::open(&path).or_fault()?,
            files: Arc::new(Files {
                path,
                index: Mutex::new(index),
                in_use: RwLock::default(),
                holds_sealed: false.into(),
            }),
            segments,
            first_unsealed: 0,
            preparation: None,
        };
        folder::sync(&disk.files.path).and_then(|()| disk.sync()).or_fault()?;
        Ok((disk, weight))
    }

    pub fn head(&self) -> Head {
        self.files.index.lock().head
    }

    /// Writes `changes` with one sync.
    pub fn write<'a>(&mut self, changes: impl Iterator<Item = &'a Change>) -> io::Result<()> {
        let (segment, mut index) = (self.newest(), self.files.index.lock());
        let mut sealing = false;
        for change in changes {
            match change {
                Change::Append(entries) => entries.iter().for_each(|entry| {
                    let record = LogRecord { record: Some(Record::Entry(entry.into())) };
                    index.add(entry.log_id, Place { segment, span: self.appender.push(&record) });
                }),
                Change::Head(head) => {
                    self.appender.push(&head_record(*head));
                    index.move_to(*head);
                }
                Change::Seal => sealing = true,
            }
        }
        drop(index);
        self.sync()?;
        if sealing { self.seal() } else { Ok(()) }
    }

    fn seal(&mut self) -> io::Result<()> {
        self.finish_preparation()?;
        fs::rename(self.files.path.join(UNUSED), self.files.path.join(UNFINISHED))?;
        self.move_on()?;
        self.first_unsealed = self.newest();
        self.files.holds_sealed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Gets the next segment ready once this one is half full, and moves on to it when it is full.
    pub fn rotate(&mut self) -> io::Result<()> {
        self.delete_sealed()?;
        if self.preparation.is_none() && self.appender.end() >= limits::LOG_SEGMENT_BYTES / 2 {
            let (next, reused) = (self.files.path.join(UNFINISHED), self.retire()?);
            let zeroed = self.appender.mean_write_bytes() < limits::SMALL_LOG_WRITE_BYTES;
            let prepare = move || if reused { Ok(()) } else { segment::create(&next, zeroed) };
            self.preparation = Some(thread::spawn(|| at_low_priority(prepare)));
        }
        if self.appender.end() >= limits::LOG_SEGMENT_BYTES {
            self.finish_preparation()?;
            self.move_on()?;
        }
        Ok(())
    }

    fn finish_preparation(&mut self) -> io::Result<()> {
        self.preparation.take().map_or(Ok(()), |it| it.join().expect("a panic aborts the node"))
    }

    fn move_on(&mut self) -> io::Result<()> {
        self.appender = start_segment(&self.files.path, self.newest() + 1, self.head())?;
        self.segments.push(self.newest() + 1);
        Ok(())
    }

    /// How many of the oldest segments hold only purged entries.
    fn purged_segments(&self) -> usize {
        let first_place = self.files.index.lock().places.values().next().copied();
        let oldest_needed = first_place.map_or(self.newest(), |place| place.segment);
        self.segments.iter().take_while(|&&it| it < oldest_needed).count()
    }

    /// Oldest first, so that a crash leaves no gap.
    fn delete_sealed(&mut self) -> io::Result<()> {
        while self.segments[0] < self.first_unsealed && self.purged_segments() > 0 {
            drop(self.files.in_use.write());
            fs::remove_file(segment_path(&self.files.path, self.segments.remove(0)))?;
            folder::sync(&self.files.path)?;
            let more = self.segments[0] < self.first_unsealed;
            self.files.holds_sealed.store(more, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Makes the oldest segment the next one, and returns true, if its entries are all purged.
    fn retire(&mut self) -> io::Result<bool> {
        let purged = self.purged_segments();
        // The second rename replaces the first, which drops a segment that is not worth keeping.
        let retired = if purged > limits::SPARE_LOG_SEGMENTS { 2 } else { purged.min(1) };
        for segment in self.segments.drain(..retired) {
            drop(self.files.in_use.write());
            fs::rename(segment_path(&self.files.path, segment), self.files.path.join(UNFINISHED))?;
            folder::sync(&self.files.path)?;
        }
        Ok(retired > 0)
    }

    fn newest(&self) -> u64 {
        *self.segments.last().expect("there is always a segment")
    }

    fn sync(&mut self) -> io::Result<()> {
        self.appender.sync()?;
        self.mark.write(Mark { segment: self.newest(), bytes: self.appender.end() })
    }
}

impl Files {
    pub fn prepare_seal(&self) -> io::Result<()> {
        at_low_priority(|| segment::create(&self.path.join(UNUSED), true))
    }

    /// The entries in `range`, ending early once they weigh `most_bytes`.
    pub fn read(&self, mut range: Range<u64>, most_bytes: usize) -> Result<Vec<Entry>, Fault> {
        let _in_use = self.in_use.read();
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while bytes < most_bytes
            && let Some(index) = range.next()
        {
            let Some(place) = self.index.lock().places.get(&index).copied() else { break };
            let file = File::open(segment_path(&self.path, place.segment)).or_fault()?;
            let record = segment::read(&file, place.span).or_fault()?;
            let Some(Record::Entry(entry)) = record.as_deref().map(parse).transpose()? else {
                return Err(damaged(format!("has a bad checksum in entry {index}")));
            };
            let entry = Entry::try_from(entry)?;
            bytes += raft::weight(&entry);
            entries.push(entry);
        }
        Ok(entries)
    }
}

/// Adds a segment's records to `index`, and returns where the last one lies.
fn replay(index: &mut Index, segment: u64, content: &[u8], oldest: bool) -> Result<Span, Fault> {
    let mut last = None;
    for (span, record) in segment::frames(content) {
        match parse(record)? {
            Record::Head(head) if last.is_none() && !oldest && index.head != head.into() => {
                return Err(damaged(format!("has lost records before segment {segment}")));
            }
            Record::Head(head) => index.move_to(head.into()),
            Record::Entry(entry) => {
                index.add(Entry::try_from(entry)?.log_id, Place { segment, span });
            }
        }
        last = Some(span);
    }
    last.ok_or_else(|| damaged(format!("has no record in segment {segment}")))
}

fn parse(record: &[u8]) -> Result<Record, Fault> {
    let unknown = || Fault::Undecodable("a record of the log".into());
    decode::<LogRecord>(record)?.record.ok_or_else(unknown)
}

fn start_segment(path: &Path, number: u64, head: Head) -> io::Result<Appender> {
    let unfinished = path.join(UNFINISHED);
    let file = File::options().write(true).open(&unfinished)?;
    let mut appender = Appender::start(file);
    appender.push(&head_record(head));
    appender.sync()?;
    fs::rename(unfinished, segment_path(path, number))?;
    folder::sync(path)?;
    Ok(appender)
}

fn head_record(head: Head) -> LogRecord {
    LogRecord { record: Some(Record::Head(head.into())) }
}

fn segment_path(path: &Path, number: u64) -> PathBuf {
    path.join(format!("{SEGMENT_PREFIX}{number}"))
}

fn damaged(how: impl std::fmt::Display) -> Fault {
    Fault::Damaged(format!("the log {how}"))
}
