//! etcd gets its cheapest equivalent: one key a case, a transaction on the key's version, and no
//! receipts. The key's history stands for the case's entries.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::{Context, Result, ensure};
use blackboard_harness::{Http, Signal, eventually};
use etcd_client::{
    Certificate, Client, Compare, CompareOp, ConnectOptions, GetOptions, KeyValue, PutOptions,
    TlsOptions, Txn, TxnOp, TxnOpResponse, WatchOptions, WatchStream,
};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use tonic::async_trait;

use super::{
    Appended, Connection, Deliveries, Deployment, LEASE, NODES, Programs, Queue, json::Json,
    processes::Processes,
};
use blackboard_load::ledger;

/// With the command line.
pub struct Members(Processes, PathBuf);

impl Members {
    pub async fn start(programs: &Programs, tls: bool) -> Result<Self> {
        let (mut processes, scheme) = (Processes::new(tls)?, if tls { "https" } else { "http" });
        let peer = |node| format!("n{node}={scheme}://{}", processes.peer_address(node));
        let peers = (0..NODES).map(peer).join(",");
        let tls_flags = processes
            .tls
            .iter()
            .flat_map(|it| {
                [
                    format!("--cert-file={}", it.certificate),
                    format!("--key-file={}", it.key),
                    format!("--peer-cert-file={}", it.certificate),
                    format!("--peer-key-file={}", it.key),
                    format!("--peer-trusted-ca-file={}", it.authority),
                    "--peer-client-cert-auth".into(),
                ]
            })
            .collect_vec();
        for node in 0..NODES {
            let (client, peer) = (processes.client_address(node), processes.peer_address(node));
            processes.spawn(Command::new(&programs.etcd).args(&tls_flags).args([
                format!("--name=n{node}"),
                format!("--listen-client-urls={scheme}://{client}"),
                format!("--advertise-client-urls={scheme}://{client}"),
                format!("--listen-peer-urls={scheme}://{peer}"),
                format!("--initial-advertise-peer-urls={scheme}://{peer}"),
                format!("--initial-cluster={peers}"),
                // Logging each slow request would slow it further.
                "--log-level=error".into(),
            ]))?;
        }
        let members = Self(processes, programs.etcdctl.clone());
        for node in 0..NODES {
            let read = || async { members.client(node).await.ok()?.get("any", None).await.ok() };
            eventually("etcd to serve", read).await?;
        }
        Ok(members)
    }

    async fn client(&self, node: usize) -> Result<Client> {
        let authority = self.0.tls.as_ref().map(|it| fs::read(&it.authority)).transpose()?;
        let trust =
            authority.map(|pem| TlsOptions::new().ca_certificate(Certificate::from_pem(pem)));
        let options = trust.map(|trust| ConnectOptions::new().with_tls(trust));
        Ok(Client::connect([self.0.client_address(node)], options).await?)
    }
}

#[async_trait]
impl Deployment for Members {
    fn pids(&self) -> Vec<u32> {
        self.0.pids()
    }

    async fn leader(&self) -> Result<usize> {
        for node in 0..NODES {
            let status = self.client(node).await?.status().await?;
            if status.header().is_some_and(|header| header.member_id() == status.leader()) {
                return Ok(node);
            }
        }
        anyhow::bail!("etcd has no leader")
    }

    fn signal(&mut self, node: usize, signal: Signal) {
        self.0.signal(node, signal);
    }

    async fn connect(&self, nodes: &[usize]) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Connected(self.client(nodes[0]).await?)))
    }

    fn connect_json(&self, node: usize) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Json::Etcd(Http::new(format!("http://{}", self.0.client_address(node))))))
    }

    fn read_command(&self, node: usize, case: &str) -> Result<tokio::process::Command> {
        let mut command = tokio::process::Command::new(&self.1);
        command.args(["--endpoints", &self.0.client_address(node), "get", case]);
        Ok(command)
    }

    async fn queue(&self, node: usize) -> Result<Arc<dyn Queue>> {
        let mut client = self.client(node).await?;
        let lease = client.lease_grant(LEASE.as_secs() as i64, None).await?.id();
        Ok(Arc::new(Keys {
            client,
            lease,
            added: AtomicU64::default(),
            handed_out: AtomicU64::default(),
        }))
    }

    async fn replay(&self, node: usize) -> Result<Deliveries> {
        let everything = WatchOptions::new().with_all_keys().with_start_revision(1);
        let mut watches =
            self.client(node).await?.watch_client().max_decoding_message_size(1 << 30);
        Ok(deliveries(watches.watch("", Some(everything)).await?))
    }
}

/// A key for each task. A claim puts a leased key beside it, and a completion deletes both.
///
/// It is kinder than etcd's own recipe, in which all workers search and then race for the first key:
/// here they are told which to take, so no transaction fails and nothing is searched.
struct Keys {
    client: Client,
    lease: i64,
    added: AtomicU64,
    handed_out: AtomicU64,
}

#[async_trait]
impl Queue for Keys {
    async fn add(&self, payloads: Vec<String>) -> Result<()> {
        let put = |payload| {
            TxnOp::put(format!("task/{}", self.added.fetch_add(1, Relaxed)), payload, None)
        };
        let puts = payloads.into_iter().map(put).collect_vec();
        Ok(self.client.kv_client().txn(Txn::new().and_then(puts)).await.map(drop)?)
    }

    async fn work(&self, worker: usize) -> Result<Vec<u8>> {
        let (number, holder) = (self.handed_out.fetch_add(1, Relaxed), worker.to_string());
        let [task, claim] = ["task", "claim"].map(|it| format!("{it}/{number}"));
        let hold = TxnOp::put(&*claim, &*holder, Some(PutOptions::new().with_lease(self.lease)));
        let take = Txn::new()
            .when([Compare::version(&*claim, CompareOp::Equal, 0)])
            .and_then([hold, TxnOp::get(&*task, None)]);
        let [_, TxnOpResponse::Get(found)] =
            &self.client.kv_client().txn(take).await?.op_responses()[..]
        else {
            anyhow::bail!("the task was taken")
        };
        let end = Txn::new()
            .when([Compare::value(&*claim, CompareOp::Equal, holder)])
            .and_then([task, claim].map(|it| TxnOp::delete(it, None)));
        ensure!(self.client.kv_client().txn(end).await?.succeeded(), "the claim was lost");
        Ok(found.kvs().first().context("the queue ran dry")?.value().into())
    }
}

struct Connected(Client);

#[async_trait]
impl Connection for Connected {
    async fn append(&self, case: &str, expected: u64, _: u64, payload: String) -> Result<Appended> {
        let transaction = Txn::new()
            .when([Compare::version(case, CompareOp::Equal, expected as i64)])
            .and_then([TxnOp::put(case, payload, None)])
            .or_else([TxnOp::get(case, Some(GetOptions::new().with_keys_only()))]);
        let response = self.0.kv_client().txn(transaction).await?;
        if response.succeeded() {
            return Ok(Appended::Recorded { version: expected + 1 });
        }
        let current = match &response.op_responses()[..] {
            [TxnOpResponse::Get(found)] => found.kvs().first().map_or(0, KeyValue::version),
            _ => anyhow::bail!("etcd did not answer the read"),
        };
        Ok(Appended::Refused { current: current as u64 })
    }

    async fn newest(&self, case: &str) -> Result<u64> {
        let found = self.0.kv_client().get(case, None).await?;
        Ok(fingerprint(found.kvs().first().context("the case is empty")?))
    }

    /// All the watches share one stream, as in etcd's own client.
    async fn subscribe(&self, cases: &[String]) -> Result<Vec<Deliveries>> {
        let mut watches = self.0.watch_client().watch(&*cases[0], None).await?;
        for (index, case) in cases.iter().enumerate() {
            if index > 0 {
                watches.watch(&**case, None).await?;
            }
            ensure!(watches.message().await?.is_some_and(|it| it.created()), "no watch was made");
        }
        Ok(vec![deliveries(watches)])
    }
}

fn fingerprint(pair: &KeyValue) -> u64 {
    ledger::fingerprint(pair.key_str().unwrap_or_default(), pair.value())
}

fn deliveries(watches: WatchStream) -> Deliveries {
    let events = watches.map_ok(|response| {
        let pairs = response.events().iter().filter_map(|event| event.kv());
        stream::iter(pairs.map(fingerprint).map(anyhow::Ok).collect::<Vec<_>>())
    });
    events.try_flatten().boxed()
}
