//! The claims that one agent holds, across cases.
//!
//! Each is the position of its entry, below a digest of its conversation. So one conversation finds
//! its own without looking through those of every process that shares the agent's name.

use blackboard_proto::{Claim, Entry, Held};
use itertools::Itertools;

use super::Tasks;
use crate::{
    ApplicationId, Fault, View,
    applications::Application,
    history::History,
    ids::{NameDigest, Position},
    keys,
    records::StoredTask,
    sets::Set,
    transaction::Transaction,
    view::Records,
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

    pub fn all(&self, view: &impl View) -> impl Iterator<Item = Result<Held, Fault>> {
        self.set().from(view, 0).map(|it| self.look_up(view, it?)).flatten_ok()
    }

    pub fn of_conversation(
        &self,
        view: &impl View,
        conversation_id: &str,
    ) -> impl Iterator<Item = Result<Held, Fault>> {
        let first = first_of(conversation_id);
        (self.set().from(view, first))
            .take_while(move |it| !it.as_ref().is_ok_and(|it| (it - first) >> POSITION_BITS > 0))
            .map(|it| self.look_up(view, it?))
            .flatten_ok()
            .filter_ok(move |it| it.conversation_id == conversation_id)
    }

    /// Nothing comes of a claim whose case is closed.
    fn look_up(&self, view: &impl View, number: u64) -> Result<Option<Held>, Fault> {
        let key = keys::entry(self.0, Position(number % (1 << POSITION_BITS)));
        let (Some(entry), Some(application)) =
            (view.record::<Entry>(&key)?, Application::load(view, self.0)?)
        else {
            return Ok(None);
        };
        let (history, cluster) = (History::load(view, self.0, &entry.case_id)?, view.cluster()?);
        if history.head.check_access(cluster.time_ms).is_err() {
            return Ok(None);
        }
        let task_id = entry.task().and_then(|it| it.update.as_ref()).map_or(0, |it| it.task_id);
        let StoredTask { lease_ms, expires_at_ms, .. } =
            Tasks::of(&history).known(view, task_id)?;
        let Entry { case_id, revision, conversation_id, .. } = entry;
        let history_id = application.history_id(cluster.history_id);
        let claim = Some(Claim { case_id, task_id, revision, history_id });
        Ok(Some(Held { claim, conversation_id, lease_ms, expires_at_ms, task: None }))
    }

    fn set(&self) -> Set {
        Set(keys::held_by(self.0, self.1))
    }
}

fn first_of(conversation_id: &str) -> u64 {
    let [high, low, ..] = NameDigest::of(conversation_id).0;
    u64::from(u16::from_be_bytes([high, low])) << POSITION_BITS
}
