//! What the machine needs of a store.

use std::{any::type_name, collections::BTreeMap, ops::Range};

use blackboard_proto::limits::{PAGE_BYTES, PAGE_ENTRIES};
use bytes::Bytes;
use prost::Message;

use crate::{
    Changes, Fault,
    keys::{self, Key},
    records::Cluster,
};

/// An ordered map of bytes that does not change while the machine looks at it.
pub trait View {
    /// What `read` makes of the value under `key`.
    fn get<T>(&self, key: &Key, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Fault>;

    /// The keys and values in `range`, in order.
    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>>;
}

/// The front of a range.
pub struct Page {
    pub pairs: Vec<(Key, Bytes)>,
    pub more: bool,
}

/// Typed reads, for any view.
pub trait Records: View {
    fn record<R: Message + Default>(&self, key: &Key) -> Result<Option<R>, Fault> {
        self.get(key, decode)?.transpose()
    }

    fn has(&self, key: &Key) -> Result<bool, Fault> {
        Ok(self.get(key, |_| ())?.is_some())
    }

    /// A record that another one points to, so that its absence is damage.
    fn required<R: Message + Default>(&self, key: &Key) -> Result<R, Fault> {
        self.record(key)?
            .ok_or_else(|| Fault::Damaged(format!("a {} is missing", type_name::<R>())))
    }

    fn cluster(&self) -> Result<Cluster, Fault> {
        Ok(self.record(&keys::cluster())?.unwrap_or_default())
    }

    fn page(&self, range: Range<Key>) -> Result<Page, Fault> {
        let (mut pairs, mut bytes) = (Vec::new(), 0);
        for pair in self.scan(range) {
            if pairs.len() == PAGE_ENTRIES || bytes >= PAGE_BYTES {
                return Ok(Page { pairs, more: true });
            }
            let (key, value) = pair?;
            bytes += value.len();
            pairs.push((key, value));
        }
        Ok(Page { pairs, more: false })
    }
}

impl<V: View> Records for V {}

pub fn decode<R: Message + Default>(value: &[u8]) -> Result<R, Fault> {
    R::decode(value)
        .map_err(|cause| Fault::Undecodable(format!("a {} ({cause})", type_name::<R>())))
}

/// A state in memory, for tests and models.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory(pub BTreeMap<Key, Bytes>);

impl Memory {
    /// Stores what [`apply`](crate::apply) returned.
    pub fn write(&mut self, writes: &Changes) {
        for (key, value) in writes.iter() {
            match value {
                Some(value) => self.0.insert(key.clone(), Bytes::copy_from_slice(value)),
                None => self.0.remove(key),
            };
        }
    }
}

impl View for Memory {
    fn get<T>(&self, key: &Key, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Fault> {
        Ok(self.0.get(key).map(|value| read(value)))
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        self.0.range(range).map(|(key, value)| Ok((key.clone(), value.clone())))
    }
}
