//! Waking one subscriber, waking many, and writing beside those that sleep.

use anyhow::Result;
use blackboard_load::{
    Meter, Tasks, USUAL_BYTES, beside, connection::SHARED_CASE, figures::Figures, keep_appending,
    keep_waking,
};
use futures::TryStreamExt;

use super::{Bench, Via};

/// Idle subscribers share this many connections.
const IDLE_HOSTS: usize = 10;

impl Bench {
    /// From the start of an append on the leader until a follower's subscriber has the entry.
    pub(super) async fn wake_up(&self) -> Result<Figures> {
        let publisher = self.agent(&self.connect_to_leader().await?, USUAL_BYTES);
        let (host, meter) = (self.deployment.connect(&self.nodes[1..2]).await?, Meter::default());
        self.window(&meter, keep_waking(publisher, host, &meter).await?).await
    }

    /// One agent appends as fast as it can, and each entry that a subscriber gets counts.
    pub(super) async fn fan_out(&self, subscribers: usize, hosts: usize) -> Result<Figures> {
        let publisher = self.agent(&self.connect_to_leader().await?, USUAL_BYTES).on_shared_case();
        let (meter, mut tasks) = (Meter::default(), Tasks::new());
        self.subscribe(vec![SHARED_CASE.into(); subscribers], hosts, &meter, &mut tasks).await?;
        let mut publishing = keep_appending([publisher], &Meter::default());
        beside(&mut publishing, self.window(&meter, tasks)).await
    }

    /// Appends, while each of many subscribers waits on a case that nobody writes to.
    pub(super) async fn idle(&self, subscribers: usize, agents: usize) -> Result<Figures> {
        let cases = (0..subscribers).map(|index| format!("idle-{index}")).collect();
        let (meter, mut waiting) = (Meter::default(), Tasks::new());
        self.subscribe(cases, IDLE_HOSTS, &Meter::default(), &mut waiting).await?;
        let tasks = keep_appending(self.agents(agents, USUAL_BYTES, Via::Leader).await?, &meter);
        beside(&mut waiting, self.window(&meter, tasks)).await
    }

    /// Each host has one connection, and they are spread over the nodes.
    async fn subscribe(
        &self,
        cases: Vec<String>,
        hosts: usize,
        meter: &Meter,
        tasks: &mut Tasks,
    ) -> Result<()> {
        for (cases, node) in cases.chunks(cases.len() / hosts).zip(self.nodes.iter().cycle()) {
            let host = self.deployment.connect(&[*node]).await?;
            for mut entries in host.subscribe(cases).await? {
                let (host, meter) = (host.clone(), meter.clone());
                tasks.spawn(async move {
                    let _host = host;
                    while entries.try_next().await?.is_some() {
                        meter.count();
                    }
                    Ok(())
                });
            }
        }
        Ok(())
    }
}
