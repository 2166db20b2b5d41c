//! A cluster in a temporary folder.

use std::{
    collections::BTreeMap,
    env,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::Command,
};

use blackboard_client::{
    Client, Limits, Token,
    proto::{DEFAULT_APPLICATION, DEFAULT_TENANT},
};
use tempfile::TempDir;

use crate::{Node, Ports, Proxy, eventually, program};

/// What kind of cluster to make.
#[derive(Clone, Debug)]
pub struct Plan {
    pub nodes: usize,
    /// Further nodes, which know of all the others, and of which the first ones know nothing.
    pub spares: usize,
    /// A small value makes snapshots and purges frequent.
    pub snapshot_every: Option<&'static str>,
    /// Whether each node reaches each peer through a [`Proxy`] of its own.
    pub proxied: bool,
    /// Whether clients and peers use TLS, with what `blackboard-node secrets` makes.
    pub tls: bool,
    /// Another build than the workspace's.
    pub program: Option<PathBuf>,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            nodes: 3,
            spares: 0,
            snapshot_every: None,
            proxied: false,
            tls: false,
            program: None,
        }
    }
}

pub struct Cluster {
    pub nodes: Vec<Node>,
    /// Set up, but neither started nor members.
    pub spares: Vec<Node>,
    /// The proxy from one node to another, by their indexes, if the plan asked for them.
    pub links: BTreeMap<(usize, usize), Proxy>,
    pub admin_token: Token,
    pub secret: String,
    /// What the nodes have for `--tls`.
    pub tls: Option<PathBuf>,
    folder: TempDir,
    _ports: Ports,
}

/// Makes clients that trust a cluster, for tasks that cannot borrow it.
pub struct Dialer(Option<PathBuf>);

impl Dialer {
    pub fn client(&self, urls: &str, token: &Token) -> Client {
        let client = match &self.0 {
            Some(ca_file) => Client::with_ca_file(urls, token.reveal(), ca_file),
            None => Client::new(urls, token.reveal()),
        };
        client.expect("the URLs and the authority are ours")
    }
}

impl Plan {
    /// Starts the nodes, and waits until they are all ready.
    pub async fn start(self) -> anyhow::Result<Cluster> {
        let mut cluster = self.prepare().await?;
        cluster.start().await?;
        Ok(cluster)
    }

    /// Sets the cluster up, and starts no node.
    pub async fn prepare(self) -> anyhow::Result<Cluster> {
        let (folder, ports) = (TempDir::with_prefix("blackboard-")?, Ports::reserve()?);
        let program = self.program.map_or_else(|| program("blackboard-node"), Ok)?;
        let admin_token = Token::from_random(rand::random());
        let secret = format!("{:032x}", rand::random::<u128>());
        let tls =
            self.tls.then(|| make_secrets(&program, &folder.path().join("secrets"))).transpose()?;
        let address =
            |offset: usize| SocketAddr::from((Ipv4Addr::LOCALHOST, ports.first + offset as u16));
        let name = |index: usize| format!("node{}", index + 1);
        let (mut nodes, mut links) = (Vec::new(), BTreeMap::new());
        let all = self.nodes + self.spares;
        for index in 0..all {
            let mut peers = Vec::new();
            for other in 0..if index < self.nodes { self.nodes } else { all } {
                let mut route = address(20 + other);
                if self.proxied && other != index {
                    let proxy = Proxy::start(vec![route]).await?;
                    route = proxy.address;
                    links.insert((index, other), proxy);
                }
                peers.push(format!("{}={route}", name(other)));
            }
            let (data, mut command) = (folder.path().join(name(index)), Command::new(&program));
            let inherited = env::vars_os().map(|(name, _)| name);
            for name in inherited.filter(|it| it.to_string_lossy().starts_with("BLACKBOARD_")) {
                command.env_remove(name);
            }
            command
                .arg("--supervised")
                .env("BLACKBOARD_NODE_NAME", name(index))
                .env("BLACKBOARD_NODE_DATA", &data)
                .env("BLACKBOARD_NODE_PORT", address(index).port().to_string())
                .env("BLACKBOARD_NODE_PEERS", peers.join(","))
                .env("BLACKBOARD_NODE_CLUSTER_SECRET", &secret)
                .env("BLACKBOARD_NODE_ADMIN_TOKEN", admin_token.reveal())
                .envs(tls.as_ref().map(|folder| ("BLACKBOARD_NODE_TLS", folder)))
                .envs(self.snapshot_every.map(|size| ("BLACKBOARD_NODE_SNAPSHOT_EVERY", size)));
            nodes.push(Node {
                name: name(index),
                log_file: data.with_extension("log"),
                folder: data,
                client_address: address(index),
                peer_address: address(20 + index),
                metrics_address: address(40 + index),
                command,
                scheme: if self.tls { "https" } else { "http" },
                process: None,
            });
        }
        let spares = nodes.split_off(self.nodes);
        Ok(Cluster { nodes, spares, links, admin_token, secret, tls, folder, _ports: ports })
    }
}

/// Makes or renews the secrets of a cluster on loopback, and returns their folder for `--tls`.
pub fn make_secrets(node_program: &Path, folder: &Path) -> anyhow::Result<PathBuf> {
    let made =
        Command::new(node_program).arg("secrets").arg(folder).arg("--hosts=127.0.0.1").output()?;
    anyhow::ensure!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    Ok(folder.join("tls"))
}

impl Cluster {
    /// Starts each node that is not running, and waits until they are all ready.
    pub async fn start(&mut self) -> anyhow::Result<()> {
        self.nodes.iter_mut().try_for_each(Node::start)?;
        for node in &self.nodes {
            node.ready().await.map_err(|error| error.context(node.log()))?;
        }
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn urls(&self) -> String {
        self.nodes.iter().map(Node::url).collect::<Vec<_>>().join(",")
    }

    /// A client of all the nodes.
    pub fn client(&self, token: &Token) -> Client {
        self.client_at(&self.urls(), token)
    }

    /// A client of one node only.
    pub fn client_of(&self, node: usize, token: &Token) -> Client {
        self.client_at(&self.nodes[node].url(), token)
    }

    /// A client of any URLs that lead to the nodes.
    pub fn client_at(&self, urls: &str, token: &Token) -> Client {
        self.dialer().client(urls, token)
    }

    pub fn dialer(&self) -> Dialer {
        Dialer(self.tls.as_ref().map(|folder| folder.join("ca.crt")))
    }

    /// A program to run in the cluster's folder as an agent, with the workspace's programs on its path
    /// and nothing else of this environment.
    pub fn command(&self, name: &str, token: &Token) -> anyhow::Result<tokio::process::Command> {
        let own = program("blackboard")?.with_file_name("");
        let path = env::join_paths([own].into_iter().chain(env::split_paths(&env::var("PATH")?)))?;
        let mut command = tokio::process::Command::new(name);
        command
            .env_clear()
            .envs([("PATH", path), ("HOME", self.folder().into())])
            .envs([("BLACKBOARD_URL", &*self.urls()), ("BLACKBOARD_TOKEN", token.reveal())])
            .envs(self.tls.iter().map(|tls| ("BLACKBOARD_CA_FILE", tls.join("ca.crt"))))
            .current_dir(self.folder())
            .kill_on_drop(true);
        Ok(command)
    }

    pub fn administrator(&self) -> Client {
        self.client(&self.admin_token)
    }

    /// A new token for an agent of the default application.
    pub async fn token(&self, agent: &str) -> anyhow::Result<Token> {
        let application =
            self.administrator().tenant(DEFAULT_TENANT).application(DEFAULT_APPLICATION);
        Ok(application.issue_token(agent).await?)
    }

    /// Changes the default application's limits.
    pub async fn set_limits(&self, limits: Limits) -> anyhow::Result<Limits> {
        let application =
            self.administrator().tenant(DEFAULT_TENANT).application(DEFAULT_APPLICATION);
        Ok(application.set_limits(limits).await?)
    }

    /// The index of the node that leads in the highest term, if any claims to.
    pub async fn current_leader(&self) -> Option<usize> {
        let mut claims = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            claims.extend(node.leading_term().await.map(|term| (term, index)));
        }
        claims.into_iter().max().map(|(_, index)| index)
    }

    pub async fn leader(&self) -> anyhow::Result<usize> {
        eventually("a leader", || self.current_leader()).await
    }

    /// The index of a node that does not lead.
    pub async fn follower(&self) -> anyhow::Result<usize> {
        Ok((self.leader().await? + 1) % self.nodes.len())
    }

    /// Sets what passes from one node to another, whichever of them opened the connection.
    pub fn set_flow(&self, from: usize, to: usize, flow: crate::Flow) {
        self.links[&(from, to)].set_requests(flow);
        self.links[&(to, from)].set_replies(flow);
    }

    /// Sets what passes between a node and all its peers, both ways.
    pub fn set_flows_of(&self, node: usize, flow: crate::Flow) {
        for &(from, to) in self.links.keys().filter(|&&(from, to)| node == from || node == to) {
            self.set_flow(from, to, flow);
        }
    }
}
