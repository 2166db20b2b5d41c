//! What the machine needs of a store.

use std::{any::type_name, collections::BTreeMap, ops::Range};

use bytes::Bytes;
use prost::Message;

use crate::{Fault, keys::Key};

/// An ordered map of bytes that does not change while the machine looks at it.
pub trait View {
    /// The value under `key`.
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Fault>;

    /// The keys and values in `range`, in order.
    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>>;
}

/// Typed reads, for any view.
pub trait Records: View {
    fn record<R: Message + Default>(&self, key: &[u8]) -> Result<Option<R>, Fault> {
        self.get(key)?.map(|value| decode(&value)).transpose()
    }

    /// A record that another one points to, so that its absence is damage.
    fn required<R: Message + Default>(&self, key: &[u8]) -> Result<R, Fault> {
        self.record(key)?
            .ok_or_else(|| Fault::Damaged(format!("a {} is missing", type_name::<R>())))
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
    pub fn write(&mut self, writes: BTreeMap<Key, Option<Bytes>>) {
        for (key, value) in writes {
            match value {
                Some(value) => self.0.insert(key, value),
                None => self.0.remove(&key),
            };
        }
    }
}

impl View for Memory {
    fn get(&self, key: &[u8]) -> Result<Option<Bytes>, Fault> {
        Ok(self.0.get(key).cloned())
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        self.0.range(range).map(|(key, value)| Ok((key.clone(), value.clone())))
    }
}
