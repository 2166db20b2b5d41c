//! `blackboard bench`: the benchmark's own load, on an operator's cluster.

use std::{sync::Arc, time::Duration};

use blackboard_client::{Application, Client, Code, Cursor, Error, Limits, Profile, Result};
use blackboard_load::{
    Agent, Connection, Meter, connection::deliveries, figures::Figures, keep_appending,
    keep_reading, keep_waking, ledger::Ledger,
};
use serde::Serialize;

use crate::{
    arguments::operations::Load,
    output::{Output, Report},
    signals::interruptible,
};

/// Whatever a killed run leaves behind expires after this.
const LEFTOVERS: Duration = Duration::from_hours(1);

#[derive(Serialize)]
struct Measured {
    workload: &'static str,
    agents: usize,
    #[serde(flatten)]
    figures: Figures,
}

/// It works in an application of its own, which it erases afterwards, on Ctrl-C too.
pub async fn run(profile: Profile, deadline: Duration, load: Load, output: Output) -> Result<()> {
    let name = format!("bench-{:08x}", rand::random::<u32>());
    let scratch = profile
        .administrator()?
        .with_deadline(deadline)
        .tenant(load.tenant.get())
        .application(&name);
    let lifetime = LEFTOVERS + 5 * load.time;
    let limits = Limits {
        observation_bytes: Some(load.size),
        case_lifetime_ms: Some(lifetime.as_millis() as u64),
        erase_expired_after_ms: Some(1),
        ..Limits::default()
    };
    scratch.create(limits).await?;
    let measured = interruptible(measure(&scratch, profile, &load, lifetime, output)).await;
    let erased =
        scratch.erase().await.inspect_err(|_| eprintln!("erase the application {name} yourself"));
    measured.map_err(|cause| {
        cause.downcast().unwrap_or_else(|it| Error::new(Code::Unavailable, format!("{it:#}")))
    })?;
    erased
}

async fn measure(
    scratch: &Application,
    profile: Profile,
    load: &Load,
    lifetime: Duration,
    output: Output,
) -> anyhow::Result<()> {
    let token = scratch.issue_token("bench").lifetime(lifetime).await?;
    let profile = Profile { token: Some(token), ..profile };
    let (client, listener): (Client, Client) = (profile.agent()?, profile.agent()?);
    let (connection, ledger) =
        (Arc::new(client.clone()) as Arc<dyn Connection>, Arc::<Ledger>::default());
    let agent = || Agent::new(connection.clone(), ledger.clone(), load.size as usize);
    // A refusal that is retried for longer than a workload lasts would show only as idleness.
    agent().append().await?;
    let (many, meter) = (load.agents.get(), Meter::default());
    let agents = |count| std::iter::repeat_with(agent).take(count);
    for (workload, count) in [("append", many), ("append", 1), ("read", many), ("wake-up", 1)] {
        let tasks = match workload {
            "append" => keep_appending(agents(count), &meter),
            "read" => keep_reading(agents(count), Duration::ZERO, &meter).await?,
            _ => keep_waking(agent(), Arc::new(listener.clone()), &meter).await?,
        };
        let figures = meter.window(tasks, load.time, || Ok(None)).await?;
        output.print(&Measured { workload, agents: count, figures });
    }
    ledger.verify(deliveries(client.subscribe(Cursor::prefix("", 0)))).await
}

impl Report for Measured {
    fn lines(&self) -> Vec<String> {
        let agents =
            if self.agents == 1 { "1 agent".into() } else { format!("{} agents", self.agents) };
        vec![format!("{:<8} {agents:<12} {}", self.workload, self.figures)]
    }
}
