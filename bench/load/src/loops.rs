//! Agents that go on until their tasks are dropped.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use futures::TryStreamExt;

use crate::{Agent, Connection, Meter, Tasks, connection::SHARED_CASE};

pub fn keep_appending(agents: impl IntoIterator<Item = Agent>, meter: &Meter) -> Tasks {
    let run = |mut agent: Agent| {
        let meter = meter.clone();
        async move {
            loop {
                meter.time(agent.append()).await?;
            }
        }
    };
    agents.into_iter().map(run).collect()
}

/// Each agent appends once, and after `pause` keeps reading that entry.
pub async fn keep_reading(
    agents: impl IntoIterator<Item = Agent>,
    pause: Duration,
    meter: &Meter,
) -> Result<Tasks> {
    let (mut readers, mut tasks) = (Vec::new(), Tasks::new());
    for mut agent in agents {
        readers.push((agent.append().await?, agent));
    }
    tokio::time::sleep(pause).await;
    for (newest, Agent { connection, case, .. }) in readers {
        let meter = meter.clone();
        tasks.spawn(async move {
            loop {
                let read = meter.time(connection.newest(&case)).await?;
                ensure!(read == newest, "a read returned something else");
            }
        });
    }
    Ok(tasks)
}

/// Times from the start of an append until a subscriber on `host` has the entry.
pub async fn keep_waking(
    publisher: Agent,
    host: Arc<dyn Connection>,
    meter: &Meter,
) -> Result<Tasks> {
    let mut entries = host.subscribe(&[SHARED_CASE.into()]).await?.remove(0);
    let (mut publisher, meter, mut tasks) =
        (publisher.on_shared_case(), meter.clone(), Tasks::new());
    tasks.spawn(async move {
        let _host = host;
        loop {
            let (woken_by, published) =
                tokio::try_join!(biased; meter.time(entries.try_next()), publisher.append())?;
            ensure!(woken_by == Some(published), "the subscriber got something else");
        }
    });
    Ok(tasks)
}
