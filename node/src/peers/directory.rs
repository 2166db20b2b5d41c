//! Finding a peer by its name, and the connections to it.

use std::{collections::BTreeMap, error::Error, sync::Arc};

use futures::future::join_all;
use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use tokio::time::timeout;
use tonic::{
    Status,
    service::interceptor::InterceptedService,
    transport::{Channel, Endpoint, Uri},
};
use tower::{BoxError, ServiceExt, service_fn};

use super::gate::{Addressee, Label, Secret};
use crate::{
    folder::Folder,
    limits,
    raft::{
        NodeId,
        wire::{Empty, ProbeResponse, peer_client::PeerClient},
    },
    settings::PeerSettings,
    tls::Tls,
};

pub type Client = PeerClient<InterceptedService<Channel, Label>>;

/// One life of a named node.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub id: NodeId,
    pub name: String,
}

/// Each lane is a connection of its own, so that small calls never wait behind large ones.
#[derive(Clone, Copy)]
pub enum Lane {
    Control,
    Bulk,
    Snapshot,
}

pub struct Directory {
    channels: BTreeMap<String, [Channel; 3]>,
    /// A lone node has no peers, and needs none.
    pub(super) secret: Option<Secret>,
    pub tls: Option<Arc<Tls>>,
    folder: Arc<Folder>,
}

impl Directory {
    pub fn new(settings: Option<PeerSettings>, folder: Arc<Folder>) -> anyhow::Result<Self> {
        let secret = settings.as_ref().map(|it| Secret::new(&it.secret)).transpose()?;
        let tls = settings.as_ref().and_then(|it| it.tls.clone());
        let own_name = folder.identity().name;
        let others = settings.into_iter().flat_map(|it| it.addresses).filter(|it| it.0 != own_name);
        let lanes = |address| {
            [Lane::Control, Lane::Bulk, Lane::Snapshot].map(|it| connect(&address, it, tls.clone()))
        };
        let channels = others.map(|(name, address)| (name, lanes(address))).collect();
        Ok(Self { channels, secret, tls, folder })
    }

    /// The names of the other nodes.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.channels.keys().map(String::as_str)
    }

    /// A client whose calls only `peer` will accept.
    pub fn client(&self, peer: &Peer, lane: Lane) -> Result<Client, Status> {
        let addressee =
            self.folder.history_id().map(|history_id| Addressee { history_id, node_id: peer.id });
        self.labelled(&peer.name, lane, addressee)
    }

    /// A client of whichever node now has this name.
    pub fn client_by_name(&self, name: &str) -> Result<Client, Status> {
        self.labelled(name, Lane::Control, None)
    }

    /// Asks each other node who it is.
    pub async fn probe(&self) -> Vec<(&str, Result<ProbeResponse, Status>)> {
        let ask = async |name| {
            let answer =
                timeout(limits::PEER_CALL, self.client_by_name(name)?.probe(Empty {})).await;
            let answer = answer.map_err(|_| Status::unavailable("no answer"))??.into_inner();
            if answer.name != name {
                return Err(Status::not_found(format!("{} answers at its address", answer.name)));
            }
            Ok(answer)
        };
        self.names().zip(join_all(self.names().map(ask)).await).collect()
    }

    fn labelled(
        &self,
        name: &str,
        lane: Lane,
        addressee: Option<Addressee>,
    ) -> Result<Client, Status> {
        let (Some(channels), Some(secret)) = (self.channels.get(name), self.secret.clone()) else {
            return Err(Status::not_found(format!("--peers has no address for {name}")));
        };
        let client = PeerClient::with_interceptor(
            channels[lane as usize].clone(),
            Label { secret, addressee },
        );
        Ok(client.max_decoding_message_size(limits::PEER_MESSAGE_BYTES))
    }
}

/// Connects when first used, and again after a failure, looking the host up each time.
fn connect(address: &Uri, lane: Lane, tls: Option<Arc<Tls>>) -> Channel {
    let silence = match lane {
        Lane::Control => limits::PEER_CALL,
        Lane::Bulk | Lane::Snapshot => limits::PEER_BULK_SILENCE,
    };
    let endpoint = Endpoint::from(address.clone())
        .http2_keep_alive_interval(limits::PEER_CALL)
        .keep_alive_timeout(silence)
        .keep_alive_while_idle(true);
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(limits::PEER_CONNECT));
    let Some(tls) = tls else { return endpoint.connect_with_connector_lazy(tcp) };
    // tonic's own TLS would keep the certificate that it started with.
    endpoint.connect_with_connector_lazy(service_fn(move |address: Uri| {
        let (tcp, tls) = (tcp.clone(), tls.clone());
        async move {
            let stream = tcp.oneshot(address.clone()).await?.into_inner();
            let handshake = tls.connect(address.host().unwrap_or_default(), stream);
            Ok::<_, BoxError>(TokioIo::new(timeout(limits::PEER_CALL, handshake).await??))
        }
    }))
}

/// Whether the call failed for want of a connection, so that the peer cannot have seen it.
pub fn never_sent(status: &Status) -> bool {
    std::iter::successors(status.source(), |&error| error.source())
        .any(|it| it.is::<tonic::ConnectError>())
}
