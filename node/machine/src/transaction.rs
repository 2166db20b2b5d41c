//! The writes of one batch, held over the view until the node stores them together.

use std::{cmp::Ordering, collections::BTreeMap, ops::Range};

use bytes::Bytes;
use itertools::{EitherOrBoth, Itertools};
use prost::Message;

use crate::{ApplicationId, Fault, View, keys::Key};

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
    /// `None` deletes the key.
    pub writes: BTreeMap<Key, Option<Bytes>>,
    pub wakes: Vec<Wake>,
    /// What the running command has replaced in `writes`.
    undo: Vec<(Key, Option<Option<Bytes>>)>,
}

impl<'a, V: View> Transaction<'a, V> {
    pub fn new(base: &'a V, now_ms: u64) -> Self {
        Self { base, now_ms, writes: BTreeMap::new(), wakes: Vec::new(), undo: Vec::new() }
    }

    pub fn put(&mut self, key: Key, record: &impl Message) {
        self.write(key, Some(record.encode_to_vec().into()));
    }

    pub fn delete(&mut self, key: Key) {
        self.write(key, None);
    }

    fn write(&mut self, key: Key, value: Option<Bytes>) {
        let replaced = self.writes.insert(key.clone(), value);
        self.undo.push((key, replaced));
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
            for (key, replaced) in self.undo.drain(..).rev() {
                match replaced {
                    Some(value) => self.writes.insert(key, value),
                    None => self.writes.remove(&key),
                };
            }
        })
    }
}

impl<V: View> View for Transaction<'_, V> {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Fault> {
        self.writes.get(key).map_or_else(|| self.base.get(key), |value| Ok(value.clone()))
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        let written = self.writes.range(range.clone());
        (self.base.scan(range))
            .merge_join_by(written, |stored, (key, _)| {
                stored.as_ref().map_or(Ordering::Less, |(stored_key, _)| stored_key.cmp(key))
            })
            .filter_map(|pair| match pair {
                EitherOrBoth::Left(stored) => Some(stored),
                EitherOrBoth::Right((key, value)) | EitherOrBoth::Both(_, (key, value)) => {
                    Some(Ok((key.clone(), value.clone()?)))
                }
            })
    }
}
