//! Blackboard, with its default settings and limits, through the client crate and with a token.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use blackboard_client::{
    Case, Cursor, Entry, Error, Expect, NewTask, StreamExt, Token, TryStreamExt,
    proto::{WriteRequest, blackboard_client::BlackboardClient},
};
use blackboard_harness::{Cluster, Http, Plan, Signal};
use blackboard_load::{
    connection::{appended, fingerprint, observation},
    ledger,
};
use itertools::Itertools;
use tokio::process::Command;
use tonic::{async_trait, metadata::AsciiMetadataValue, transport::Channel};

use super::{Appended, Connection, Deliveries, Deployment, Queue, SHARED_CASE, json::Json};

pub struct Nodes {
    cluster: Cluster,
    token: Token,
}

impl Nodes {
    pub async fn start(tls: bool) -> Result<Self> {
        let cluster = Plan { tls, ..Plan::default() }.start().await?;
        Ok(Self { token: cluster.token("agent").await?, cluster })
    }
}

#[async_trait]
impl Deployment for Nodes {
    fn pids(&self) -> Vec<u32> {
        self.cluster.nodes.iter().filter_map(|node| node.pid()).collect()
    }

    async fn leader(&self) -> Result<usize> {
        self.cluster.leader().await
    }

    fn signal(&mut self, node: usize, signal: Signal) {
        self.cluster.nodes[node].signal(signal);
    }

    async fn connect(&self, nodes: &[usize]) -> Result<Arc<dyn Connection>> {
        let urls = nodes.iter().map(|&node| self.cluster.nodes[node].url()).join(",");
        let client = self.cluster.client_at(&urls, &self.token);
        client.case(SHARED_CASE).newest().await?;
        Ok(Arc::new(client))
    }

    async fn connect_unary(&self, node: usize) -> Result<Arc<dyn Connection>> {
        let channel = Channel::from_shared(self.cluster.nodes[node].url())?.connect().await?;
        let authorization = format!("Bearer {}", self.token.reveal()).parse()?;
        Ok(Arc::new(Unary { stub: BlackboardClient::new(channel), authorization }))
    }

    async fn connect_versioned(&self, node: usize) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Paths(self.cluster.client_of(node, &self.token).case(SHARED_CASE))))
    }

    fn connect_json(&self, node: usize) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Json::Blackboard(
            Http::new(self.cluster.nodes[node].url()).with_token(&self.token),
        )))
    }

    fn read_command(&self, node: usize, case: &str) -> Result<Command> {
        let mut command = self.cluster.command("blackboard", &self.token)?;
        command.args(["read", case]).env("BLACKBOARD_URL", self.cluster.nodes[node].url());
        Ok(command)
    }

    fn for_python(&self, node: usize) -> Result<([String; 2], Option<&str>)> {
        Ok((["blackboard".into(), self.cluster.nodes[node].url()], Some(self.token.reveal())))
    }

    async fn queue(&self, node: usize) -> Result<Arc<dyn Queue>> {
        Ok(Arc::new(self.cluster.client_of(node, &self.token).case("queue")))
    }

    async fn replay(&self, node: usize) -> Result<Deliveries> {
        let client = self.cluster.client_of(node, &self.token);
        let (entries, shared) = (client.subscribe(Cursor::prefix("", 0)), client.case(SHARED_CASE));
        let look_up = move |entry: Entry| {
            let version = entry
                .artifact()
                .map(|it| (it.path.clone(), shared.at(entry.revision).artifact(&it.path)));
            async move {
                let Some((path, artifact)) = version else { return Ok(fingerprint(entry)) };
                Ok(ledger::fingerprint(&path, &artifact.read().await?.content))
            }
        };
        Ok(entries.map_ok(look_up).try_buffered(256).err_into().boxed())
    }

    fn as_blackboard(&mut self) -> Option<&mut Cluster> {
        Some(&mut self.cluster)
    }
}

#[async_trait]
impl Queue for Case {
    async fn add(&self, payloads: Vec<String>) -> Result<()> {
        let task = |description| NewTask { description, .."task".into() }.into();
        Ok(self.write(payloads.into_iter().map(task)).await.map(drop)?)
    }

    async fn work(&self, _: usize) -> Result<Vec<u8>> {
        let claim = self.claim().await?.context("the queue ran dry")?;
        claim.complete("done").await?;
        Ok(claim.task().terms.as_ref().context("it has no terms")?.description.clone().into())
    }
}

/// What the load takes for a case is a path, and all of them are in one case.
struct Paths(Case);

#[async_trait]
impl Connection for Paths {
    async fn append(
        &self,
        path: &str,
        expected: u64,
        id: u64,
        payload: String,
    ) -> Result<Appended> {
        let write = self.0.artifact(path).write(Expect::Version(expected), payload);
        Ok(Appended::Recorded { version: write.operation_id(id.to_string()).await?.revision })
    }

    async fn newest(&self, _: &str) -> Result<u64> {
        bail!("the versioned workload only writes")
    }

    async fn subscribe(&self, _: &[String]) -> Result<Vec<Deliveries>> {
        bail!("the versioned workload only writes")
    }
}

/// The generated stub, as a program in another language would use it.
struct Unary {
    stub: BlackboardClient<Channel>,
    authorization: AsciiMetadataValue,
}

#[async_trait]
impl Connection for Unary {
    async fn append(
        &self,
        case: &str,
        expected: u64,
        id: u64,
        payload: String,
    ) -> Result<Appended> {
        let mut request = tonic::Request::new(WriteRequest {
            case_id: case.into(),
            operation_id: id.to_string(),
            expected_revision: Some(expected),
            changes: vec![observation(payload).into()],
            ..WriteRequest::default()
        });
        request.metadata_mut().insert("authorization", self.authorization.clone());
        appended(match self.stub.clone().write(request).await {
            Ok(response) => Ok(response.into_inner()),
            Err(status) => Err(Error::from_status(&status).ok_or(status)?),
        })
    }

    async fn newest(&self, _: &str) -> Result<u64> {
        bail!("the unary workload only appends")
    }

    async fn subscribe(&self, _: &[String]) -> Result<Vec<Deliveries>> {
        bail!("the unary workload only appends")
    }
}
