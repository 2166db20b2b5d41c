//! Raft's log. An append is readable at once, from memory. One thread writes whatever has queued
//! and syncs it, so under load one sync covers many entries.

mod disk;
mod index;
mod mark;
mod segment;

use std::{
    collections::BTreeMap,
    fmt::Debug,
    io,
    ops::{Bound, Range, RangeBounds},
    path::Path,
    sync::{Arc, atomic::Ordering, mpsc},
    thread::{self, JoinHandle},
    time::Instant,
};

use blackboard_machine::Fault;
use openraft::{
    LogIdOptionExt, LogState, RaftLogReader,
    storage::{IOFlushed, RaftLogStorage},
    type_config::TypeConfigExt,
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use self::{
    disk::{Change, Disk, Files},
    index::Head,
};
use super::faults::{OrFault, blocking};
use crate::{
    halt::Halt,
    limits, monitor,
    raft::{self, Entry, LogId, Types, Vote},
};

#[derive(Clone)]
pub struct Log {
    shared: Arc<Shared>,
    writer: Arc<Writer>,
}

struct Shared {
    files: Arc<Files>,
    memory: Mutex<Memory>,
    /// One permit for each byte that may wait for the disk.
    room: Semaphore,
    halt: Halt,
}

struct Memory {
    head: Head,
    /// The newest entries, which include all those that are not yet written.
    tail: BTreeMap<u64, Entry>,
    tail_bytes: usize,
    /// The weight of the log when it was opened, and of every entry since.
    appended_bytes: u64,
}

struct Job {
    change: Change,
    permits: usize,
    done: IOFlushed<Types>,
}

/// The writing thread, which finishes its queue before the log closes.
struct Writer(Option<(mpsc::Sender<Job>, JoinHandle<()>)>);

impl Log {
    pub fn create(store: &Path) -> Result<(), Fault> {
        Disk::create(store).or_fault()
    }

    pub fn open(store: &Path, halt: Halt) -> Result<Self, Fault> {
        let (disk, appended_bytes) = Disk::open(store)?;
        let (head, files) = (disk.head(), disk.files.clone());
        let memory =
            Mutex::new(Memory { head, tail: BTreeMap::new(), tail_bytes: 0, appended_bytes });
        let room = Semaphore::new(limits::UNSYNCED_LOG_BYTES);
        let shared = Arc::new(Shared { files, memory, room, halt });
        let (jobs, queue) = mpsc::channel();
        let for_thread = shared.clone();
        let write = move || for_thread.write_until_closed(disk, &queue);
        let thread = thread::Builder::new().name("log-writer".into()).spawn(write).or_fault()?;
        Ok(Self { shared, writer: Arc::new(Writer(Some((jobs, thread)))) })
    }

    pub fn purged(&self) -> Option<LogId> {
        self.shared.memory.lock().head.purged
    }

    pub fn last(&self) -> Option<LogId> {
        self.shared.memory.lock().head.last
    }

    /// Grows with each append, and never shrinks.
    pub fn appended_bytes(&self) -> u64 {
        self.shared.memory.lock().appended_bytes
    }

    /// Closes the files so far, each of which is deleted as soon as its entries are purged. Returns
    /// an index that none of them goes beyond.
    pub async fn seal(&self) -> Result<u64, Fault> {
        let files = self.shared.files.clone();
        blocking(move || files.prepare_seal().or_fault()).await?;
        self.write(Change::Seal).await.or_fault()?;
        Ok(self.shared.memory.lock().head.last.index().unwrap_or(0))
    }

    pub fn holds_sealed(&self) -> bool {
        self.shared.files.holds_sealed.load(Ordering::Relaxed)
    }

    fn submit(&self, change: Change, permits: usize, done: IOFlushed<Types>) -> io::Result<()> {
        let sent = self
            .writer
            .0
            .as_ref()
            .and_then(|(jobs, _)| jobs.send(Job { change, permits, done }).ok());
        sent.ok_or_else(stopped)
    }

    async fn write(&self, change: Change) -> io::Result<()> {
        let (done, synced) = Types::oneshot();
        self.submit(change, 0, IOFlushed::signal(done))?;
        synced.await.map_err(|_| stopped())?
    }

    pub(super) async fn read(
        &self,
        range: Range<u64>,
        most_bytes: usize,
    ) -> io::Result<Vec<Entry>> {
        let (on_disk, in_memory) = self.shared.memory.lock().split(range, most_bytes);
        if on_disk.is_empty() {
            return Ok(in_memory);
        }
        let (shared, end) = (self.shared.clone(), on_disk.end);
        let read = blocking(move || shared.files.read(on_disk, most_bytes)).await;
        let mut entries = read.map_err(|fault| self.shared.halt.in_raft(fault))?;
        if entries.last().is_none_or(|last| last.log_id.index + 1 == end) {
            entries.extend(in_memory);
        }
        Ok(entries)
    }
}

fn stopped() -> io::Error {
    io::Error::other("the log has stopped")
}

impl Shared {
    /// Stops for good at an error: after a failed sync, nothing says what the disk holds.
    fn write_until_closed(&self, disk: Disk, queue: &mpsc::Receiver<Job>) {
        if let Err(fault) = self.write_jobs(disk, queue).or_fault() {
            self.halt.now(fault);
            self.room.close();
        }
    }

    fn write_jobs(&self, mut disk: Disk, queue: &mpsc::Receiver<Job>) -> io::Result<()> {
        let sync_seconds = metrics::histogram!(monitor::LOG_SYNC_SECONDS);
        while let Ok(first) = queue.recv() {
            let jobs: Vec<Job> = [first].into_iter().chain(queue.try_iter()).collect();
            let started = Instant::now();
            disk.write(jobs.iter().map(|job| &job.change))?;
            sync_seconds.record(started.elapsed());
            self.room.add_permits(jobs.iter().map(|job| job.permits).sum());
            // Completion is a watermark. With the newest first, Raft is woken once.
            jobs.into_iter().rev().for_each(|job| job.done.io_completed(Ok(())));
            let unwritten = disk.head().last.next_index();
            let spare = |index, bytes| index < unwritten && bytes > limits::LOG_TAIL_BYTES;
            self.memory.lock().forget_while(spare);
            disk.rotate()?;
        }
        Ok(())
    }
}

impl Memory {
    /// Divides `range` into the part to read from disk, and the entries that follow it.
    fn split(&self, range: Range<u64>, most_bytes: usize) -> (Range<u64>, Vec<Entry>) {
        let start = range.start.max(self.head.purged.next_index());
        let end = range.end.min(self.head.last.next_index()).max(start);
        let mut bytes = 0;
        let within_budget = |entry: &&Entry| {
            let fits = bytes < most_bytes;
            bytes += raft::weight(entry);
            fits
        };
        let entries: Vec<_> = self
            .tail
            .range(start..end)
            .map(|(_, it)| it)
            .take_while(within_budget)
            .cloned()
            .collect();
        (start..entries.first().map_or(end, |first| first.log_id.index), entries)
    }

    /// Drops entries from the front of the tail, given each one's index and the tail's weight.
    fn forget_while(&mut self, condition: impl Fn(u64, usize) -> bool) {
        while let Some(first) = self.tail.first_entry()
            && condition(*first.key(), self.tail_bytes)
        {
            self.tail_bytes -= raft::weight(&first.remove());
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.0.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<Entry>>
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        let start = match range.start_bound() {
            Bound::Included(&index) => index,
            Bound::Excluded(&index) => index.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&index) => index.saturating_add(1),
            Bound::Excluded(&index) => index,
            Bound::Unbounded => u64::MAX,
        };
        self.read(start..end, usize::MAX).await
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        self.read(start..end, limits::REPLICATION_BYTES).await
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.shared.memory.lock().head.vote)
    }
}

/// The commit index is not stored. A restarted node learns it from the leader, and serves nothing
/// before a quorum check has shown that it has caught up.
impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let Head { purged, last, .. } = self.shared.memory.lock().head;
        Ok(LogState { last_purged_log_id: purged, last_log_id: last })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        let head = Head { vote: Some(*vote), ..self.shared.memory.lock().head };
        self.write(Change::Head(head)).await?;
        self.shared.memory.lock().head.vote = Some(*vote);
        Ok(())
    }

    async fn append<I>(&mut self, entries: I, done: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry> + Send,
    {
        let entries: Vec<Entry> = entries.into_iter().collect();
        let bytes: usize = entries.iter().map(raft::weight).sum();
        let permits = bytes.min(limits::UNSYNCED_LOG_BYTES);
        self.shared.room.acquire_many(permits as u32).await.map_err(|_| stopped())?.forget();
        {
            let mut memory = self.shared.memory.lock();
            memory.tail.extend(entries.iter().map(|entry| (entry.log_id.index, entry.clone())));
            memory.tail_bytes += bytes;
            memory.appended_bytes += bytes as u64;
            memory.head.last = entries.last().map(|last| last.log_id).or(memory.head.last);
        }
        self.submit(Change::Append(entries), permits, done)
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        let from = last.next_index();
        let kept = match last {
            Some(last) => self.read(last.index..from, usize::MAX).await?.pop(),
            None => None,
        };
        let head = {
            let mut memory = self.shared.memory.lock();
            if from < memory.head.last.next_index() {
                memory.head.last = kept.map(|entry| entry.log_id).or(memory.head.purged);
            }
            let dropped = memory.tail.split_off(&from);
            memory.tail_bytes -= dropped.values().map(raft::weight).sum::<usize>();
            memory.head
        };
        self.write(Change::Head(head)).await
    }

    /// Does not wait for the disk: a purge that a crash undoes loses nothing.
    async fn purge(&mut self, log_id: LogId) -> io::Result<()> {
        let mut memory = self.shared.memory.lock();
        memory.head.purged = Some(log_id);
        if memory.head.last.next_index() <= log_id.index + 1 {
            memory.head.last = Some(log_id);
        }
        memory.forget_while(|index, _| index <= log_id.index);
        self.submit(Change::Head(memory.head), 0, IOFlushed::noop())
    }
}
