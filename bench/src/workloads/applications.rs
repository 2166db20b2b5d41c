//! What only Blackboard has: evidence in a deployed application, and erasure.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use blackboard_client::{Application, Change, Client, Grants, Manifest, Member, Observation};
use blackboard_harness::Cluster;
use futures::future::join_all;
use tokio::time::{Instant, sleep};

use blackboard_load::{
    Agent, Connection, Meter, Tasks, USUAL_BYTES,
    figures::{Figures, Metric},
    ledger::{self, Ledger},
};

use super::{Bench, endurance::term, fill};

const AGENT: &str = "agent";
const TOOL: &str = "bench";

/// A deployed application, and a client of its one agent.
pub async fn deploy(cluster: &Cluster) -> Result<(Application, Client)> {
    let grants = Some(Grants::all());
    let member = Member {
        name: AGENT.into(),
        grants,
        reading_tools: vec![TOOL.into()],
        ..Member::default()
    };
    let application = cluster.administrator().tenant("").application("deployed");
    application.deploy(Manifest { members: vec![member], ..Manifest::default() }).await?;
    let agent = cluster.client(&application.issue_token(AGENT).await?);
    Ok((application, agent))
}

impl Bench {
    /// One capture and its publication count as one.
    pub(super) async fn evidence(&mut self, agents: usize) -> Result<Figures> {
        let (meter, mut tasks, cluster) = (Meter::default(), Tasks::new(), self.cluster()?);
        let (application, agent) = deploy(cluster).await?;
        let host = cluster.client(&application.issue_host_token("host").await?);
        for conversation in (0..agents).map(|it| it.to_string()) {
            let (meter, recorder) = (meter.clone(), host.recorder(AGENT, &conversation));
            let agent = agent.bind(&conversation).await?;
            tasks.spawn(async move {
                for count in 0u64.. {
                    let (case, revision) =
                        (agent.case(format!("{conversation}/{}", count / 100)), count % 100);
                    let result_json = ledger::payload(USUAL_BYTES);
                    let observation =
                        Observation { tool: TOOL.into(), result_json, ..Default::default() };
                    meter
                        .time(async {
                            let evidence = Change::evidence(recorder.capture(observation).await?);
                            Ok(case.publish(revision, revision.to_string(), evidence).await?)
                        })
                        .await?;
                }
                Ok(())
            });
        }
        self.window(&meter, tasks).await
    }

    /// Erases one old case of a large application and then all of it, while a bystander appends.
    pub(super) async fn erase(&mut self, entries: usize) -> Result<Figures> {
        let mut bystander = self.agent(&self.connect_to_leader().await?, USUAL_BYTES);
        let cluster = self.cluster()?;
        let (application, agent) = deploy(cluster).await?;
        let (connection, filled) =
            (Arc::new(agent) as Arc<dyn Connection>, Arc::<Ledger>::default());
        let mut first = Agent::new(connection.clone(), filled.clone(), USUAL_BYTES);
        first.append().await?;
        let old_case = first.case;
        fill(connection, filled.clone(), entries).await?;

        let (term_before, mut pause) = (term(cluster).await?, Duration::ZERO);
        let erase_both = async {
            let case = until_cleared(cluster, application.erase_case(old_case)).await?;
            anyhow::Ok((case, until_cleared(cluster, application.erase()).await?))
        };
        let keep_writing = async {
            loop {
                let started = Instant::now();
                bystander.append().await?;
                pause = pause.max(started.elapsed());
            }
        };
        let (case, whole) = tokio::select! {
            times = erase_both => times?,
            failure = keep_writing => return failure,
        };
        Ok(Figures::default()
            .with(Metric::Entries, filled.count() as f64)
            .with(Metric::CaseErasureS, case.as_secs_f64())
            .with(Metric::ErasureS, whole.as_secs_f64())
            .with(Metric::PauseMs, pause.as_secs_f64() * 1e3)
            .with(Metric::Elections, term(cluster).await? - term_before))
    }
}

/// From the command until no node's files hold what it erased.
async fn until_cleared(
    cluster: &Cluster,
    erase: impl Future<Output = blackboard_client::Result<()>>,
) -> Result<Duration> {
    let started = Instant::now();
    erase.await?;
    loop {
        sleep(Duration::from_millis(100)).await;
        let erasing = join_all(cluster.nodes.iter().map(|node| node.metric("blackboard_erasing")));
        if erasing.await.into_iter().all(|it| it == Some(0.0)) {
            return Ok(started.elapsed());
        }
    }
}
