//! NATS JetStream gets one file stream of three replicas and a subject a case. An append names the
//! subject's expected sequence and carries a message ID. A subscriber is an ordered consumer.

use std::{error::Error, fs, path::Path, process::Command, sync::Arc};

use anyhow::{Context as _, Result};
use async_nats::jetstream::{
    self, Context, ErrorCode,
    consumer::{PullConsumer, pull, push::OrderedConfig},
    message::PublishMessage,
    stream::{Config, RetentionPolicy, Stream},
};
use blackboard_harness::{Signal, eventually};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use itertools::Itertools;
use tonic::async_trait;

use super::{
    Appended, Connection, Deliveries, Deployment, LEASE, NODES, Queue,
    processes::{Certificates, Processes},
};
use blackboard_load::ledger;

const STREAM: &str = "cases";
const TASKS: &str = "tasks";
const SUBJECTS: &str = "case.";
/// Another append to the subject is on its way, so the sequence is not known yet.
const IN_FLIGHT: ErrorCode = ErrorCode(10164);

pub struct Servers(Processes);

struct Client {
    nats: async_nats::Client,
    context: Context,
    stream: Stream,
}

impl Servers {
    pub async fn start(program: &Path, synced: bool, tls: bool) -> Result<Self> {
        let mut processes = Processes::new(tls)?;
        let route = |node| format!("\"nats://{}\"", processes.peer_address(node));
        let routes = (0..NODES).map(route).join(",");
        let sync = if synced { "sync_interval: always" } else { "" };
        // Routes always verify each other's certificates.
        let tls = processes.tls.iter().map(|Certificates { authority, certificate, key }| {
            format!("tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {authority:?} }}")
        }).join("");
        for node in 0..NODES {
            let (client, peer) = (processes.client_address(node), processes.peer_address(node));
            let config = format!(
                "server_name: n{node}\nlisten: \"{client}\"\n{tls}\n\
                 jetstream {{ store_dir: n{node}\n{sync} }}\n\
                 cluster {{ name: bench, listen: \"{peer}\", routes: [{routes}]\n{tls} }}\n"
            );
            let file = processes.folder().join(format!("n{node}.conf"));
            fs::write(&file, config)?;
            processes.spawn(Command::new(program).arg("--config").arg(file))?;
        }
        let servers = Self(processes);
        eventually("NATS to make the stream", || async { servers.create().await.ok() }).await?;
        eventually("NATS to elect a leader", || async { servers.leader().await.ok() }).await?;
        Ok(servers)
    }

    async fn create(&self) -> Result<()> {
        let mut context = jetstream::new(self.dial(0).await?);
        // A request that comes before the servers have met is never answered.
        context.set_timeout(std::time::Duration::from_millis(500));
        let config = Config {
            name: STREAM.into(),
            subjects: vec![format!("{SUBJECTS}>")],
            num_replicas: NODES,
            allow_direct: true,
            max_consumers: 20_000,
            ..Config::default()
        };
        Ok(context.create_stream(config).await.map(drop)?)
    }

    async fn dial(&self, node: usize) -> Result<async_nats::Client> {
        let mut options = async_nats::ConnectOptions::new();
        if let Some(tls) = &self.0.tls {
            options = options.require_tls(true).add_root_certificates(tls.authority.clone().into());
        }
        Ok(options.connect(self.0.client_address(node)).await?)
    }

    async fn client(&self, node: usize) -> Result<Client> {
        let nats = self.dial(node).await?;
        let context = jetstream::new(nats.clone());
        Ok(Client { stream: context.get_stream(STREAM).await?, context, nats })
    }
}

#[async_trait]
impl Deployment for Servers {
    fn pids(&self) -> Vec<u32> {
        self.0.pids()
    }

    async fn leader(&self) -> Result<usize> {
        let cluster = self.client(0).await?.stream.cached_info().cluster.clone();
        let leader = cluster.and_then(|it| it.leader).context("the stream has no leader")?;
        Ok(leader.trim_start_matches('n').parse()?)
    }

    fn signal(&mut self, node: usize, signal: Signal) {
        self.0.signal(node, signal);
    }

    async fn connect(&self, nodes: &[usize]) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(self.client(nodes[0]).await?))
    }

    fn for_python(&self, node: usize) -> Result<([String; 2], Option<&str>)> {
        Ok((["nats".into(), format!("nats://{}", self.0.client_address(node))], None))
    }

    async fn queue(&self, node: usize) -> Result<Arc<dyn Queue>> {
        let config = Config {
            name: TASKS.into(),
            retention: RetentionPolicy::WorkQueue,
            num_replicas: NODES,
            ..Config::default()
        };
        let stream = self.client(node).await?.context.create_stream(config).await?;
        let workers = pull::Config {
            durable_name: Some("workers".into()),
            ack_wait: LEASE,
            ..Default::default()
        };
        let leader = stream
            .create_consumer(workers)
            .await?
            .cached_info()
            .cluster
            .clone()
            .and_then(|it| it.leader);
        let context = jetstream::new(
            self.dial(leader.context("no leader")?.trim_start_matches('n').parse()?).await?,
        );
        Ok(Arc::new(WorkQueue {
            consumer: context.get_consumer_from_stream("workers", TASKS).await?,
            context,
        }))
    }

    async fn replay(&self, node: usize) -> Result<Deliveries> {
        // After a failover, a consumer may be placed on the server that is gone.
        let consume = || async { self.client(node).await.ok()?.consume(">").await.ok() };
        eventually("NATS to make a consumer", consume).await
    }
}

impl Client {
    async fn consume(&self, case: &str) -> Result<Deliveries> {
        let config = OrderedConfig {
            deliver_subject: self.nats.new_inbox(),
            filter_subject: format!("{SUBJECTS}{case}"),
            ..OrderedConfig::default()
        };
        let messages = self.stream.create_consumer(config).await?.messages().await?;
        Ok(messages.map_ok(|it| fingerprint(&it.subject, &it.payload)).err_into().boxed())
    }
}

#[async_trait]
impl Connection for Client {
    async fn append(
        &self,
        case: &str,
        expected: u64,
        id: u64,
        payload: String,
    ) -> Result<Appended> {
        let message = PublishMessage::build()
            .payload(payload.into())
            .expected_last_subject_sequence(expected)
            .message_id(id.to_string());
        let error =
            match self.context.send_publish(format!("{SUBJECTS}{case}"), message).await?.await {
                Ok(acknowledged) => {
                    return Ok(Appended::Recorded { version: acknowledged.sequence });
                }
                Err(error) => error,
            };
        let refusal = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
        let current = refusal.and_then(|refusal| match refusal.error_code() {
            IN_FLIGHT => Some(expected),
            // The sequence is given only in the text.
            ErrorCode::STREAM_WRONG_LAST_SEQUENCE => {
                refusal.to_string().split_whitespace().find_map(|word| word.parse().ok())
            }
            _ => None,
        });
        Ok(Appended::Refused { current: current.ok_or(error)? })
    }

    /// Any replica answers from what it has, with no quorum check.
    async fn newest(&self, case: &str) -> Result<u64> {
        let message = self.stream.direct_get_last_for_subject(format!("{SUBJECTS}{case}")).await?;
        Ok(fingerprint(&message.subject, &message.payload))
    }

    async fn subscribe(&self, cases: &[String]) -> Result<Vec<Deliveries>> {
        let consumers: Vec<_> = cases.iter().map(|case| self.consume(case)).collect();
        stream::iter(consumers).buffered(8).try_collect().await
    }
}

/// A stream with work-queue retention and one durable consumer, through that consumer's leader.
struct WorkQueue {
    context: Context,
    consumer: PullConsumer,
}

#[async_trait]
impl Queue for WorkQueue {
    async fn add(&self, payloads: Vec<String>) -> Result<()> {
        let publish = async |payload: String| {
            anyhow::Ok(self.context.publish(TASKS, payload.into()).await?.await?)
        };
        try_join_all(payloads.into_iter().map(publish)).await.map(drop)
    }

    async fn work(&self, _: usize) -> Result<Vec<u8>> {
        let message = self.consumer.fetch().max_messages(1).messages().await?.next().await;
        let message = message.context("the queue ran dry")?.map_err(anyhow::Error::from_boxed)?;
        message.double_ack().await.map_err(anyhow::Error::from_boxed)?;
        Ok(message.payload.to_vec())
    }
}

fn fingerprint(subject: &str, payload: &[u8]) -> u64 {
    ledger::fingerprint(subject.trim_start_matches(SUBJECTS), payload)
}
