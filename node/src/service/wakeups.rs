//! Who waits for which cases. A wake-up carries no entry: it only tells a poll to look again, so
//! there is no live path to race with catching up, and a slow subscriber holds nothing.

use std::{ops::Range, sync::Arc};

use blackboard_machine::{ApplicationId, TenantId, Wake};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};

use crate::storage::Listener;

/// Fires once, for everyone who waits on a topic. It holds a position up to which the topic has
/// had no entry since the latch was made.
type Latch = Arc<SetOnce<u64>>;

/// What a call waits on.
#[derive(Clone, Copy)]
pub enum Topic<'a> {
    Case(&'a str),
    Prefix(&'a str),
    /// Its mail and its cursors.
    Agent(&'a str),
}

#[derive(Default)]
pub struct Wakeups {
    applications: Mutex<HashMap<ApplicationId, Waiters>>,
    tenants: Mutex<HashMap<TenantId, watch::Sender<()>>>,
}

#[derive(Default)]
struct Waiters {
    cases: HashMap<String, Latch>,
    prefixes: HashMap<String, Latch>,
    agents: HashMap<String, Latch>,
    /// The last position that was signalled.
    position: u64,
}

/// One poll's interest in a topic.
pub struct Watch<'a> {
    wakeups: &'a Wakeups,
    application: ApplicationId,
    topic: Topic<'a>,
    latch: Latch,
}

impl Wakeups {
    /// Fires at once, and then whenever the rights of the tenant's tokens may have changed.
    pub fn watch_tenant(&self, tenant: TenantId) -> watch::Receiver<()> {
        let mut changes = self.tenants.lock().entry(tenant).or_default().subscribe();
        changes.mark_changed();
        changes
    }

    /// Call this before looking at the state, so that no entry falls between the two.
    pub fn watch<'a>(&'a self, application: ApplicationId, topic: Topic<'a>) -> Watch<'a> {
        let mut applications = self.applications.lock();
        let (latches, name) = applications.entry(application).or_default().latches(topic);
        let latch = latches.get(name).cloned();
        let latch = latch.unwrap_or_else(|| latches.entry(name.into()).or_default().clone());
        Watch { wakeups: self, application, topic, latch }
    }
}

impl Waiters {
    fn latches<'a>(&mut self, topic: Topic<'a>) -> (&mut HashMap<String, Latch>, &'a str) {
        match topic {
            Topic::Case(case_id) => (&mut self.cases, case_id),
            Topic::Prefix(prefix) => (&mut self.prefixes, prefix),
            Topic::Agent(name) => (&mut self.agents, name),
        }
    }

    fn wake(&mut self, case_id: &str, positions: &Range<u64>) {
        fire(self.cases.remove(case_id), 0);
        if positions.is_empty() {
            return;
        }
        if !self.prefixes.is_empty() {
            for prefix in (0..=case_id.len()).filter_map(|end| case_id.get(..end)) {
                fire(self.prefixes.remove(prefix), positions.start - 1);
            }
        }
        self.position = positions.end - 1;
    }

    fn wake_all(self) {
        let latches = self
            .cases
            .into_values()
            .chain(self.prefixes.into_values())
            .chain(self.agents.into_values());
        latches.for_each(|latch| fire(Some(latch), 0));
    }
}

impl Listener for Wakeups {
    fn wake(&self, wakes: &[Wake]) {
        let mut applications = self.applications.lock();
        for wake in wakes {
            match wake {
                Wake::Case { application, case_id, positions } => {
                    if let Some(waiters) = applications.get_mut(application) {
                        waiters.wake(case_id, positions);
                    }
                }
                Wake::Agent(id, name) => {
                    fire(applications.get_mut(id).and_then(|it| it.agents.remove(name)), 0);
                }
                Wake::Application(id) => {
                    applications.remove(id).into_iter().for_each(Waiters::wake_all);
                }
                Wake::Tenant(id) => {
                    self.tenants.lock().get(id).into_iter().for_each(|it| it.send_replace(()));
                }
            }
        }
    }

    fn wake_all(&self) {
        self.applications.lock().drain().for_each(|(_, waiters)| waiters.wake_all());
        self.tenants.lock().values().for_each(|it| it.send_replace(()));
    }
}

fn fire(latch: Option<Latch>, quiet_through: u64) {
    if let Some(latch) = latch {
        let _ = latch.set(quiet_through);
    }
}

impl Watch<'_> {
    pub async fn fired(&self) {
        self.latch.wait().await;
    }

    pub fn has_fired(&self) -> bool {
        self.latch.initialized()
    }

    /// A position up to which the topic has had no entry since this watch began. A poll under a
    /// quiet prefix skips to it, rather than read everything that others wrote meanwhile.
    pub fn quiet_through(&self) -> u64 {
        let applications = self.wakeups.applications.lock();
        let signalled = || applications.get(&self.application).map_or(0, |it| it.position);
        self.latch.get().copied().unwrap_or_else(signalled)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        if self.latch.initialized() {
            return;
        }
        let mut applications = self.wakeups.applications.lock();
        // Let go under the lock, so that the last of several watches sees that it is the last.
        let latch = std::mem::take(&mut self.latch);
        let only_the_map_is_left = Arc::strong_count(&latch) == 2;
        if let Some(waiters) = applications.get_mut(&self.application)
            && only_the_map_is_left
            && !latch.initialized()
        {
            let (latches, name) = waiters.latches(self.topic);
            latches.remove(name);
        }
        drop(latch);
    }
}
