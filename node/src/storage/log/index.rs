//! What the log's records add up to: its head, and where each entry lies.

use std::collections::BTreeMap;

use openraft::LogIdOptionExt;

use super::segment::Span;
use crate::raft::{LogId, Vote, wire};

/// What Raft needs to know of a log besides its entries.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Head {
    pub vote: Option<Vote>,
    pub purged: Option<LogId>,
    /// The last entry, or `purged` if none is left.
    pub last: Option<LogId>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub segment: u64,
    pub span: Span,
}

#[derive(Default)]
pub struct Index {
    pub head: Head,
    pub places: BTreeMap<u64, Place>,
}

impl Index {
    pub fn add(&mut self, log_id: LogId, place: Place) {
        self.places.insert(log_id.index, place);
        self.head.last = Some(log_id);
    }

    /// Forgets the entries that `head` has purged or truncated.
    pub fn move_to(&mut self, head: Head) {
        self.places = self.places.split_off(&head.purged.next_index());
        self.places.split_off(&head.last.next_index());
        self.head = head;
    }

    pub fn first_missing(&self) -> Option<u64> {
        let expected = self.head.purged.next_index()..self.head.last.next_index();
        expected.into_iter().find(|index| !self.places.contains_key(index))
    }
}

impl From<Head> for wire::LogHead {
    fn from(Head { vote, purged, last }: Head) -> Self {
        let [purged, last] = [purged, last].map(|it| it.map(Into::into));
        Self { vote: vote.map(Into::into), purged, last }
    }
}

impl From<wire::LogHead> for Head {
    fn from(wire::LogHead { vote, purged, last }: wire::LogHead) -> Self {
        let [purged, last] = [purged, last].map(|it| it.map(Into::into));
        Self { vote: vote.map(Into::into), purged, last }
    }
}
