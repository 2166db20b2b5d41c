//! The writes of one batch, held over the view until the node stores them together.

use std::ops::Range;

use blackboard_proto::{Code, Error};
use bytes::Bytes;
use prost::Message;

use crate::{
    ApplicationId, Changes, Fault, TenantId, View,
    changes::Replaced,
    keys::{self, Key},
    records::Cluster,
    usage::Meter,
    view::Records,
};

/// A tick's share, in keys changed and in bytes read. Either takes a few milliseconds.
const TICK_KEYS: usize = 2000;
const TICK_BYTES: usize = 2 << 20;

/// Something happened that those who wait on the node should look at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wake {
    /// A case has new entries, or has expired.
    Case {
        /// The application of the case.
        application: ApplicationId,
        /// The case.
        case_id: String,
        /// The positions of the new entries. It is empty when the case expired.
        positions: Range<u64>,
    },
    /// An agent has a new message, or one of its cursors follows something else.
    Agent(ApplicationId, String),
    /// The polls of this application may no longer be allowed.
    Application(ApplicationId),
    /// The rights of this tenant's tokens have changed, or its quota has.
    Tenant(TenantId),
}

pub struct Transaction<'a, V> {
    base: &'a V,
    /// The cluster time of every command in the batch.
    pub now_ms: u64,
    pub short_of_space: bool,
    /// Whether anybody gets the outcomes. It differs between replicas, so no write may rest on it.
    pub is_awaited: bool,
    /// See [`Tick`](crate::Tick).
    pub steady_ms: u64,
    pub writes: Changes,
    pub wakes: Vec<Wake>,
    /// What a run of one caller's writes has counted, and has yet to store.
    pub meter: Option<Meter>,
    /// The large records that a tick has read.
    pub work_bytes: usize,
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
            short_of_space: false,
            is_awaited: true,
            steady_ms: 0,
            meter: None,
            work_bytes: 0,
            undo: Vec::new(),
        }
    }

    pub fn put(&mut self, key: Key, record: &impl Message) {
        self.undo.push(self.writes.replace(key, Some(|values: &mut _| record.encode_raw(values))));
    }

    pub fn put_bytes(&mut self, key: Key, bytes: &[u8]) {
        self.undo.push(self.writes.replace(key, Some(|values: &mut Vec<u8>| values.extend(bytes))));
    }

    pub fn delete(&mut self, key: Key) {
        self.undo.push(self.writes.replace(key, None::<fn(&mut _)>));
    }

    /// Ends a run of writes. Anything else may read the records that they have changed.
    pub fn store_meter(&mut self) {
        self.meter.take().into_iter().for_each(|meter| meter.store(self));
    }

    pub fn update_cluster(&mut self, change: impl FnOnce(&mut Cluster)) -> Result<(), Fault> {
        let mut cluster = self.cluster()?;
        change(&mut cluster);
        self.put(keys::cluster(), &cluster);
        Ok(())
    }

    /// For a command that would store more of its caller's data.
    pub fn check_space(&self) -> Result<(), Error> {
        let message = "a node's disk is nearly full, so the cluster takes no new data; its operator \
                       must add space or erase something";
        if self.short_of_space { Err(Error::new(Code::Overloaded, message)) } else { Ok(()) }
    }

    /// A number for a new tenant or application.
    pub fn next_number(&mut self) -> Result<u64, Fault> {
        self.update_cluster(|cluster| cluster.last_number += 1)?;
        Ok(self.cluster()?.last_number)
    }

    /// When a lifetime that starts now ends. 0 means never.
    pub fn end_of(&self, lifetime_ms: u64) -> Option<u64> {
        (lifetime_ms > 0).then(|| self.now_ms.saturating_add(lifetime_ms))
    }

    /// Whether a tick should leave the rest to the next one, and let the writes behind it pass.
    pub fn has_worked_enough(&self) -> bool {
        self.undo.len() >= TICK_KEYS || self.work_bytes >= TICK_BYTES
    }

    /// Runs one command, which leaves no trace if it fails.
    pub fn atomically<T, E>(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.undo.clear();
        self.work_bytes = 0;
        let earlier_wakes = self.wakes.len();
        run(self).inspect_err(|_| {
            self.wakes.truncate(earlier_wakes);
            self.undo.drain(..).rev().for_each(|replaced| self.writes.restore(replaced));
        })
    }
}

impl<V: View> View for Transaction<'_, V> {
    fn get<T>(&self, key: &Key, read: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Fault> {
        self.writes.get_over(self.base, key, read)
    }

    fn scan(&self, range: Range<Key>) -> impl Iterator<Item = Result<(Key, Bytes), Fault>> {
        self.writes.scan_over(self.base, range)
    }
}
