//! A bound on the large messages that are partly received, or that a caller is slow to take.

use blackboard_machine::Caller;
use blackboard_proto::{Code, Error};
use bytes::Bytes;

use super::{Holder, Shares, Slot};
use crate::limits;

#[derive(Clone)]
pub struct Transit(Shares);

/// Holds its room until the last byte is written to the socket.
struct Leaving {
    data: Bytes,
    _slot: Slot,
}

impl Transit {
    pub fn new() -> Self {
        Self(Shares::new(limits::TRANSIT_BYTES))
    }

    /// A small request needs no room.
    pub fn arrive(&self, caller: &Caller, bytes: usize) -> Result<Option<Slot>, Error> {
        let no_room = || {
            Error::new(Code::Overloaded, "too many large requests are arriving; try again shortly")
        };
        let room = || self.0.take(Holder::of(caller), bytes).ok_or_else(no_room);
        (bytes >= limits::SMALL_MESSAGE_BYTES).then(room).transpose()
    }

    /// The same bytes, if there is room for them.
    pub fn leave(&self, caller: &Caller, data: Bytes) -> Option<Bytes> {
        Some(match self.arrive(caller, data.len()).ok()? {
            Some(_slot) => Bytes::from_owner(Leaving { data, _slot }),
            None => data,
        })
    }
}

impl AsRef<[u8]> for Leaving {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
