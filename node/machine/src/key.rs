//! A key of the state, as a value. `keys` says what keys there are.

use std::{cmp::Ordering, ops::Deref};

use smallvec::SmallVec;

pub(crate) const INLINE_BYTES: usize = 40;

/// Bytes, in their usual order. All keys but those with a long name in them need no allocation.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(crate) SmallVec<[u8; INLINE_BYTES]>);

impl From<&[u8]> for Key {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

/// `SmallVec` would clone byte by byte.
impl Clone for Key {
    #[inline]
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Keys are short and share their starts, so a call to `memcmp` costs more than the comparison.
impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let (mut ours, mut theirs) = (self.0.as_slice(), other.0.as_slice());
        while let (Some(a), Some(b)) = (ours.split_first_chunk(), theirs.split_first_chunk()) {
            if a.0 != b.0 {
                return u64::from_be_bytes(*a.0).cmp(&u64::from_be_bytes(*b.0));
            }
            (ours, theirs) = (a.1, b.1);
        }
        ours.iter().cmp(theirs)
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn keys_keep_the_order_of_their_bytes() {
        let key = |((length, at), byte)| {
            Key((0..length).map(|it| if it == at { byte } else { 1 }).collect())
        };
        let keys =
            (0..18).cartesian_product(0..18).cartesian_product([0, 2, 255]).map(key).collect_vec();
        for (a, b) in keys.iter().cartesian_product(&keys) {
            assert_eq!(a.cmp(b), a.0.cmp(&b.0));
        }
    }
}
