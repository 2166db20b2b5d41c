//! The writes of one batch, held over the view until the node stores them together.

use std::ops::Range;

use bytes::Bytes;
use prost::Message;

use crate::{ApplicationId, Changes, Fault, View, changes::Replaced, keys::Key};

/// Something happened in a case that its subscribers should look at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wake {
    /// The application of the case.
    pub application: ApplicationId,
    /// The case.
    pub case_id: String,
    /// The positions of the new entries. It is empty when the case expired.
    pub positions: Range<u64>,
}

pub struct Transaction<'a, V> {
    base: &'a V,
    /// The cluster time of every command in the batch.
    pub now_ms: u64,
    pub writes: Changes,
    pub wakes: Vec<Wake>,
    /// What the running command has replaced in `writes`.
    undo: Vec<Replaced>,
}

impl<'a, V: View> Transaction<'a, V> {
    /// `bytes` is a guess at what it will write.
    pub fn new(base: &'a V, now_ms: u64, bytes: usize) -> Self {
        Self {
            base,
            now_ms,
            writes: Changes::with_capacity(bytes),
            wakes: Vec::new(),
            undo: Vec::new(),
        }
    }

    pub fn put(&mut self, key: Key, record: &impl Message) {
        self.undo.push(self.writes.replace(key, Some(record)));
    }

    pub fn delete(&mut self, key: Key) {
        self.undo.push(self.writes.replace(key, None::<&()>));
    }

    /// Runs one command, which leaves no trace if it fails.
    pub fn atomically<T, E>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.undo.clear();
        let earlier_wakes = self.wakes.len();
        run(self).inspect_err(|_| {
            self.wakes.truncate(earlier_wakes);
            self.undo.drain(..).rev().for_each(|replaced| self.writes.restore(replaced));
        })
    }
}

impl<V: View> View for Transaction<'_, V> {
    fn get<T>(&self, key: &[u8], read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Fault> {
        self.writes.get_over(self.base, key, read)
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        self.writes.scan_over(self.base, range)
    }
}
