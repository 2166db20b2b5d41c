//! Writes that are held in memory, over a view that does not have them yet.

use std::{cmp::Ordering, collections::BTreeMap, ops::Range};

use bytes::Bytes;
use itertools::{EitherOrBoth, Itertools};

use crate::{Fault, View, keys::Key};

/// Where a value lies in the buffer. `None` deletes the key.
type Place = Option<Range<u32>>;

/// Keys to set and to delete. The values share one buffer, so that a write allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    places: BTreeMap<Key, Place>,
    values: Vec<u8>,
}

/// What it takes to undo one change.
pub(crate) struct Replaced(Key, Option<Place>);

impl Changes {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { places: BTreeMap::new(), values: Vec::with_capacity(bytes) }
    }

    /// Sets the key, or with `None` deletes it.
    pub fn set(&mut self, key: Key, value: Option<&[u8]>) {
        let place = value.map(|value| self.store(|values| values.extend_from_slice(value)));
        self.places.insert(key, place);
    }

    /// The changes in the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&Key, Option<&[u8]>)> {
        self.places.iter().map(|(key, place)| (key, self.value(place)))
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> usize {
        self.values.len() + self.places.len() * 2 * size_of::<(Key, Place)>()
    }

    /// Forgets them all, and keeps the buffer.
    pub fn clear(&mut self) {
        self.places.clear();
        self.values.clear();
    }

    /// [`View::get`] on `base`, as it would be with these changes.
    pub fn get_over<T>(
        &self,
        base: &impl View,
        key: &Key,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>, Fault> {
        match self.places.get(key) {
            Some(place) => Ok(self.value(place).map(read)),
            None => base.get(key, read),
        }
    }

    /// [`View::scan`] on `base`, as it would be with these changes.
    pub fn scan_over(
        &self,
        base: &impl View,
        range: Range<Key>,
    ) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        let changed = self.places.range(range.clone());
        (base.scan(range))
            .merge_join_by(changed, |stored, (key, _)| {
                stored.as_ref().map_or(Ordering::Less, |(stored_key, _)| stored_key.cmp(key))
            })
            .filter_map(|pair| match pair {
                EitherOrBoth::Left(stored) => Some(stored),
                EitherOrBoth::Right((key, place)) | EitherOrBoth::Both(_, (key, place)) => {
                    Some(Ok((key.clone(), Bytes::copy_from_slice(self.value(place)?))))
                }
            })
    }

    pub(crate) fn replace(
        &mut self,
        key: Key,
        append: Option<impl FnOnce(&mut Vec<u8>)>,
    ) -> Replaced {
        let place = append.map(|append| self.store(append));
        Replaced(key.clone(), self.places.insert(key, place))
    }

    pub(crate) fn restore(&mut self, Replaced(key, before): Replaced) {
        match before {
            Some(place) => self.places.insert(key, place),
            None => self.places.remove(&key),
        };
    }

    fn store(&mut self, append: impl FnOnce(&mut Vec<u8>)) -> Range<u32> {
        let start = self.values.len() as u32;
        append(&mut self.values);
        start..self.values.len().try_into().expect("changes are stored long before 4 GiB")
    }

    fn value(&self, place: &Place) -> Option<&[u8]> {
        place.as_ref().map(|place| &self.values[place.start as usize..place.end as usize])
    }
}
