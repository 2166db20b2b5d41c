//! The command line. Each flag has an environment variable of the same name.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    num::NonZero,
    path::PathBuf,
    sync::Arc,
    thread,
};

use anyhow::{Context, bail, ensure};
use blackboard_machine::levels;
use blackboard_proto::Token;
use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum, builder::BoolishValueParser, value_parser};
use reqwest::Url;
use tonic::transport::Uri;

use crate::{
    search::Endpoint,
    tls::{Port, Tls},
};

/// How far above its client port a node's other ports lie, unless they are given.
pub(crate) const PEER_PORT_OFFSET: u16 = 20;
pub(crate) const METRICS_PORT_OFFSET: u16 = 40;
const SHORTEST_SECRET: usize = 32;

/// A node of Blackboard, the replicated store through which AI agents share what they found.
///
/// With no arguments it is one durable node on loopback, which `blackboard` finds by itself.
#[derive(Parser)]
#[command(name = "blackboard-node", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub mode: Option<Mode>,
    #[command(flatten)]
    pub node: NodeSettings,
}

#[derive(Subcommand)]
pub enum Mode {
    /// Run a cluster of real processes on loopback
    Local(LocalSettings),
    /// Make the certificates and secrets of a cluster on several hosts, or renew its certificate
    Secrets(SecretsSettings),
}

#[derive(Args)]
pub struct NodeSettings {
    /// The data folder [default: blackboard/node in the user's data folder]
    #[arg(long, env = "BLACKBOARD_NODE_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// The address that the ports bind; beyond loopback it needs --tls
    #[arg(long, env = "BLACKBOARD_NODE_LISTEN", default_value = "127.0.0.1", value_name = "IP")]
    pub listen: IpAddr,
    /// The port for clients
    #[arg(long, env = "BLACKBOARD_NODE_PORT", default_value_t = 7464, value_parser = port())]
    pub port: u16,
    /// The port for peers [default: the one in this node's entry in --peers]
    #[arg(long, env = "BLACKBOARD_NODE_PEER_PORT", value_name = "PORT")]
    pub peer_port: Option<u16>,
    /// The port for /metrics, /healthz and /readyz [default: --port plus 40]
    #[arg(long, env = "BLACKBOARD_NODE_METRICS_PORT", value_name = "PORT")]
    pub metrics_port: Option<u16>,
    /// The address of the metrics port, which is always clear text [default: --listen, if clear
    /// text is allowed there, and loopback if not]
    #[arg(long, env = "BLACKBOARD_NODE_METRICS_LISTEN", value_name = "IP")]
    pub metrics_listen: Option<IpAddr>,
    /// Encrypt with the tls.crt and tls.key in this folder, and trust peers that its ca.crt signed
    #[arg(long, env = "BLACKBOARD_NODE_TLS", value_name = "DIR")]
    pub tls: Option<PathBuf>,
    /// The same for peers alone, if the clients' certificate has another authority [default: --tls]
    #[arg(long, env = "BLACKBOARD_NODE_PEER_TLS", value_name = "DIR")]
    pub peer_tls: Option<PathBuf>,
    /// Listen beyond loopback without TLS, where anyone on the path can read tokens and cases
    #[arg(long, env = "BLACKBOARD_NODE_ALLOW_CLEARTEXT", value_parser = BoolishValueParser::new())]
    pub allow_cleartext: bool,
    /// This node's name among its peers
    #[arg(long, env = "BLACKBOARD_NODE_NAME", default_value = "node1")]
    pub name: String,
    /// Every node of the cluster, this one too, separated by commas
    #[arg(
        long,
        env = "BLACKBOARD_NODE_PEERS",
        value_name = "NAME=HOST:PORT",
        value_delimiter = ','
    )]
    pub peers: Vec<String>,
    /// The secret that peers share, of 32 characters or more; prefer the variable to the flag
    #[arg(
        long,
        env = "BLACKBOARD_NODE_CLUSTER_SECRET",
        hide_env_values = true,
        value_name = "TEXT"
    )]
    pub cluster_secret: Option<String>,
    /// An operator's token, as bb_ and 32 or more random letters and digits; prefer the
    /// variable to the flag [default for a lone node: a new one, in profile.env]
    #[arg(long, env = "BLACKBOARD_NODE_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    pub admin_token: Option<String>,
    /// Refuse new data while less than this is free [default: 512MiB, or a quarter of a small disk]
    #[arg(long, env = "BLACKBOARD_NODE_DISK_RESERVE", value_name = "SIZE")]
    pub disk_reserve: Option<ByteSize>,
    /// Keep the cluster at or below this feature level, so that an upgrade can still be undone
    #[arg(long, env = "BLACKBOARD_NODE_FEATURE_LEVEL", value_name = "N", default_value_t = levels::NEWEST)]
    #[arg(value_parser = value_parser!(u32).range(i64::from(levels::FIRST)..=levels::NEWEST.into()))]
    pub feature_level: u32,
    /// Stop when standard input closes
    #[arg(long, hide = true)]
    pub supervised: bool,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten)]
    pub embeddings: Embeddings,
}

#[derive(Args)]
pub struct LocalSettings {
    /// How many nodes to run
    #[arg(long, env = "BLACKBOARD_NODE_NODES", default_value_t = 3, value_parser = value_parser!(u16).range(1..=9))]
    pub nodes: u16,
    /// The folder for the nodes and the profile [default: blackboard/local in the user's data folder]
    #[arg(long, env = "BLACKBOARD_NODE_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// The first node's client port; the other ports come from the next hundred
    #[arg(long, env = "BLACKBOARD_NODE_PORT", default_value_t = 7464, value_parser = port())]
    pub port: u16,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten)]
    pub embeddings: Embeddings,
}

#[derive(Args)]
pub struct Embeddings {
    /// An OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1/embeddings, to which the
    /// applications that opt in to search by meaning send their text
    #[arg(
        long,
        env = "BLACKBOARD_NODE_EMBEDDINGS_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    #[arg(requires = "embeddings_model")]
    embeddings_url: Option<Url>,
    /// The model to ask it for; with another, every text is embedded again
    #[arg(
        long,
        env = "BLACKBOARD_NODE_EMBEDDINGS_MODEL",
        value_name = "NAME",
        requires = "embeddings_url"
    )]
    embeddings_model: Option<String>,
    /// Its bearer token; prefer the variable to the flag
    #[arg(
        long,
        env = "BLACKBOARD_NODE_EMBEDDINGS_KEY",
        hide_env_values = true,
        value_name = "KEY"
    )]
    embeddings_key: Option<String>,
}

impl Embeddings {
    pub(crate) fn endpoint(&self) -> anyhow::Result<Option<Endpoint>> {
        let Some((url, model)) = self.embeddings_url.clone().zip(self.embeddings_model.clone())
        else {
            return Ok(None);
        };
        ensure!(
            ["http", "https"].contains(&url.scheme()),
            "--embeddings-url must start with http:// or https://"
        );
        Endpoint::new(url, model, self.embeddings_key.as_ref().map(|it| it.trim().into())).map(Some)
    }

    /// For the nodes of `local`. As variables, they show in no list of processes.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (String, &str)> {
        let url = self.embeddings_url.as_ref().map(Url::as_str);
        [
            ("URL", url),
            ("MODEL", self.embeddings_model.as_deref()),
            ("KEY", self.embeddings_key.as_deref()),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((format!("BLACKBOARD_NODE_EMBEDDINGS_{name}"), value?)))
    }
}

#[derive(Args)]
pub struct SecretsSettings {
    /// The folder to write
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Every name or address by which clients and peers reach the nodes, separated by commas; a
    /// name may start with "*."
    #[arg(
        long,
        required_unless_present = "kubernetes",
        value_name = "HOST",
        value_delimiter = ','
    )]
    pub hosts: Vec<String>,
    /// Add the names that the manifests in deploy/ give the nodes in this namespace
    #[arg(long, value_name = "NAMESPACE")]
    pub kubernetes: Option<String>,
    /// The nodes' port for clients, for the profile
    #[arg(long, default_value_t = 7464)]
    pub port: u16,
    /// How long the nodes' certificate is valid
    #[arg(long, default_value_t = 730, value_parser = value_parser!(u32).range(1..=3650))]
    pub days: u32,
}

/// The settings that `local` hands on to its nodes.
#[derive(Args, Clone, Copy)]
pub struct Tuning {
    /// Take a snapshot, and purge the log up to the one before, each time the log grows by this
    #[arg(
        long,
        env = "BLACKBOARD_NODE_SNAPSHOT_EVERY",
        default_value = "64MiB",
        value_name = "SIZE"
    )]
    pub snapshot_every: ByteSize,
    /// Threads that serve requests [default: half the cores, leaving the rest to storage]
    #[arg(long, env = "BLACKBOARD_NODE_THREADS", value_name = "COUNT")]
    pub threads: Option<NonZero<usize>>,
    /// The form of the log on standard error, which RUST_LOG filters
    #[arg(long, env = "BLACKBOARD_NODE_LOG_FORMAT", default_value = "text", value_name = "FORM")]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

fn port() -> impl clap::builder::TypedValueParser<Value = u16> {
    value_parser!(u16).range(1..=i64::from(u16::MAX - 100))
}

impl Tuning {
    pub fn threads(&self) -> usize {
        let half_the_cores = || thread::available_parallelism().map_or(1, |n| n.get().div_ceil(2));
        self.threads.map_or_else(half_the_cores, NonZero::get)
    }

    pub(crate) fn to_flags(self) -> [String; 3] {
        let log_format = if self.log_format == LogFormat::Json { "json" } else { "text" };
        [
            format!("--snapshot-every={}", self.snapshot_every.as_u64()),
            format!("--threads={}", self.threads()),
            format!("--log-format={log_format}"),
        ]
    }
}

/// A cluster's nodes and their secret.
pub(crate) struct PeerSettings {
    pub addresses: BTreeMap<String, Uri>,
    pub secret: String,
    pub listen: SocketAddr,
    pub tls: Option<Arc<Tls>>,
}

impl NodeSettings {
    /// `None` for a lone node.
    pub(crate) fn peer_settings(&self) -> anyhow::Result<Option<PeerSettings>> {
        let mut addresses = BTreeMap::new();
        for peer in self.peers.iter().map(|peer| peer.trim()).filter(|peer| !peer.is_empty()) {
            let (name, address) = parse_peer(peer)
                .with_context(|| format!("--peers: {peer:?} is not NAME=HOST:PORT"))?;
            ensure!(addresses.insert(name, address).is_none(), "--peers: {peer:?} repeats a name");
        }
        let Some(own) = addresses.get(&self.name) else {
            ensure!(addresses.is_empty(), "--peers has no entry for --name {:?}", self.name);
            return Ok(None);
        };
        if addresses.len() == 1 {
            return Ok(None);
        }
        let secret = self.cluster_secret.as_deref().unwrap_or_default().trim().to_owned();
        if secret.len() < SHORTEST_SECRET || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!("--peers needs --cluster-secret: {SHORTEST_SECRET} or more printable characters");
        }
        ensure!(self.admin_token.is_some(), "--peers needs --admin-token");
        let port = self.peer_port.or(own.port_u16()).context("--peer-port is missing")?;
        let folder = self.peer_tls.as_ref().or(self.tls.as_ref());
        let tls = folder.map(|folder| Tls::load(folder, Port::Peers)).transpose()?;
        Ok(Some(PeerSettings { addresses, secret, listen: (self.listen, port).into(), tls }))
    }

    pub(crate) fn client_tls(&self) -> anyhow::Result<Option<Arc<Tls>>> {
        let Some(folder) = &self.tls else {
            ensure!(
                self.may_be_cleartext(),
                "--listen {} would carry tokens and cases in clear text; give --tls, for which \
                 `blackboard-node secrets` makes a folder, or else --allow-cleartext",
                self.listen
            );
            return Ok(None);
        };
        ensure!(self.admin_token.is_some(), "--tls needs --admin-token");
        Tls::load(folder, Port::Clients).map(Some)
    }

    fn may_be_cleartext(&self) -> bool {
        self.allow_cleartext || self.listen.to_canonical().is_loopback()
    }

    /// Parsed here, because clap would quote a malformed token in its message.
    pub(crate) fn admin_token(&self) -> anyhow::Result<Option<Token>> {
        self.admin_token.as_deref().map(str::parse).transpose().context("--admin-token")
    }

    pub(crate) fn metrics_address(&self) -> SocketAddr {
        let usual = if self.may_be_cleartext() { self.listen } else { Ipv4Addr::LOCALHOST.into() };
        let port = self.metrics_port.unwrap_or(self.port + METRICS_PORT_OFFSET);
        (self.metrics_listen.unwrap_or(usual), port).into()
    }
}

fn parse_peer(peer: &str) -> Option<(String, Uri)> {
    let (name, address) = peer.split_once('=')?;
    Some((name.trim().to_owned(), parse_address(address)?)).filter(|_| !name.is_empty())
}

/// `HOST:PORT`.
pub(crate) fn parse_address(address: &str) -> Option<Uri> {
    format!("http://{}", address.trim()).parse().ok().filter(|it: &Uri| it.port().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_clear_text_beyond_loopback_unless_it_is_allowed() {
        let parse = |flags: &str| Arguments::parse_from(flags.split(' ')).node;
        let allowed = parse("node --listen=0.0.0.0 --allow-cleartext");
        assert!(allowed.client_tls().unwrap().is_none());
        assert!(allowed.metrics_address().ip().is_unspecified());
        assert!(parse("node --listen=:: --peer-tls=tls").client_tls().is_err());
        assert!(parse("node --listen=0.0.0.0 --tls=tls").metrics_address().ip().is_loopback());
    }
}
