//! The claims that one agent holds, across cases.
//!
//! Each is the position of its entry, below a digest of its conversation. So one conversation finds
//! its own without looking through those of every process that shares the agent's name.

use crate::{
    ApplicationId, Fault, View, ids::NameDigest, keys, records::StoredTask, sets::Set,
    transaction::Transaction,
};

const POSITION_BITS: u32 = 48;

pub struct Holdings(ApplicationId, NameDigest);

impl Holdings {
    pub fn of(application: ApplicationId, agent: &str) -> Self {
        Self(application, NameDigest::of(agent))
    }

    pub fn count(&self, view: &impl View) -> Result<u64, Fault> {
        self.set().count(view)
    }

    /// The caller stores `task`.
    pub fn add(
        &self,
        state: &mut Transaction<impl View>,
        task: &mut StoredTask,
        (conversation_id, position): (&str, u64),
    ) -> Result<(), Fault> {
        task.holding = first_of(conversation_id) | position;
        self.set().set(state, task.holding, true)
    }

    pub fn remove(
        &self,
        state: &mut Transaction<impl View>,
        task: &StoredTask,
    ) -> Result<(), Fault> {
        self.set().set(state, task.holding, false)
    }

    fn set(&self) -> Set {
        Set(keys::held_by(self.0, self.1))
    }
}

fn first_of(conversation_id: &str) -> u64 {
    let [high, low, ..] = NameDigest::of(conversation_id).0;
    u64::from(u16::from_be_bytes([high, low])) << POSITION_BITS
}
