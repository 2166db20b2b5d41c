//! Which agents are about. Each node notes only its own callers, in memory, so nothing here can hold
//! up a write, and a restart forgets no more than the next calls tell it again.

use std::time::{Duration, Instant};

use blackboard_machine::{ApplicationId, Caller, CredentialId};
use blackboard_proto::{AgentSummary, Presence};
use foldhash::HashMap;
use futures::future::join_all;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::Cluster;
use crate::{
    limits,
    peers::{Lane, Peer},
    raft::wire::{Sighting, SightingsRequest},
};

#[derive(Default)]
pub struct Callers(Mutex<HashMap<CredentialId, Seen>>);

struct Seen {
    application: ApplicationId,
    name: String,
    called_at: Instant,
    /// When its last wait ended.
    waited_at: Option<Instant>,
    waits: usize,
}

/// Counts an agent as waiting for as long as it lasts.
pub struct Waiting<'a>(&'a Callers, CredentialId);

impl Callers {
    pub fn note_call(&self, caller: &Caller, now: Instant) {
        self.note(caller, now, |seen| seen.called_at = now);
    }

    pub fn note_wait(&self, caller: &Caller) -> Waiting<'_> {
        self.note(caller, Instant::now(), |seen| seen.waits += 1);
        Waiting(self, caller.id())
    }

    fn note(&self, caller: &Caller, now: Instant, change: impl FnOnce(&mut Seen)) {
        let Some((application, name)) = caller.member() else { return };
        let mut callers = self.0.lock();
        if callers.len() >= limits::SEEN_TOKENS {
            callers.retain(|_, it| it.waits > 0);
        }
        let new =
            || Seen { application, name: name.into(), called_at: now, waited_at: None, waits: 0 };
        change(callers.entry(caller.id()).or_insert_with(new));
    }

    pub fn sightings(&self, application: ApplicationId) -> Vec<Sighting> {
        let ms = |time: Instant| time.elapsed().as_millis() as u64;
        let sighting = |it: &Seen| Sighting {
            name: it.name.clone(),
            call_ms: ms(it.called_at),
            wait_ms: if it.waits > 0 { Some(0) } else { it.waited_at.map(ms) },
        };
        self.0.lock().values().filter(|it| it.application == application).map(sighting).collect()
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(seen) = self.0.0.lock().get_mut(&self.1) {
            (seen.waits, seen.waited_at) = (seen.waits - 1, Some(Instant::now()));
        }
    }
}

impl Cluster {
    /// Goes by what each node that answers has seen.
    pub async fn add_presence(&self, application: ApplicationId, agents: &mut [AgentSummary]) {
        let ask = async |peer: Peer| {
            if peer == self.me {
                return Some(self.callers.sightings(application));
            }
            let mut client = self.directory.client(&peer, Lane::Bulk).ok()?;
            let asked = client.sightings(SightingsRequest { application: application.0 });
            Some(timeout(limits::PEER_CALL, asked).await.ok()?.ok()?.into_inner().sightings)
        };
        let peers = self
            .membership()
            .nodes()
            .map(|(&id, it)| Peer { id, name: it.name.clone() })
            .collect_vec();
        let seen = join_all(peers.into_iter().map(ask)).await.into_iter().flatten().flatten();
        let seen = seen.into_group_map_by(|it| it.name.clone());
        let within =
            |ms: Option<u64>, time: Duration| ms.is_some_and(|ms| Duration::from_millis(ms) < time);
        for agent in agents {
            let own = || seen.get(&agent.name).into_iter().flatten();
            let (call_ms, wait_ms) =
                (own().map(|it| it.call_ms).min(), own().filter_map(|it| it.wait_ms).min());
            agent.silent_ms = call_ms.into_iter().chain(wait_ms).min();
            agent.set_presence(match agent.claims {
                0 if within(wait_ms, limits::BETWEEN_WAITS) => Presence::Waiting,
                0 if !within(agent.silent_ms, limits::SILENCE) => Presence::Lost,
                _ => Presence::Working,
            });
        }
    }
}
