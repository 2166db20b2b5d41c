//! Finding a peer by its name.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use parking_lot::RwLock;
use tokio::time::timeout;
use tonic::{
    Status, metadata::BinaryMetadataValue, service::interceptor::InterceptedService, transport::Uri,
};

use super::{
    gate::{Addressee, Label, Secret},
    line::{Channel, Lane, Line},
};
use crate::{
    folder::Folder,
    limits,
    raft::{
        NodeId, StoredMembership,
        wire::{Empty, ProbeResponse, peer_client::PeerClient},
    },
    settings::{PeerSettings, parse_address},
    tls::Tls,
};

pub type Client = PeerClient<InterceptedService<Channel, Label>>;

/// One life of a named node.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub id: NodeId,
    pub name: String,
}

struct Route {
    address: Uri,
    /// An address from `--peers` wins over the one among the members, so that it can be changed.
    configured: bool,
    lines: [Line; 3],
}

pub struct Directory {
    /// This node's own too.
    routes: RwLock<BTreeMap<String, Route>>,
    own_name: String,
    /// A lone node has no peers, and needs none.
    pub(super) secret: Option<Secret>,
    pub tls: Option<Arc<Tls>>,
    folder: Arc<Folder>,
}

impl Directory {
    pub fn new(settings: Option<PeerSettings>, folder: Arc<Folder>) -> anyhow::Result<Self> {
        let secret = settings.as_ref().map(|it| Secret::new(&it.secret)).transpose()?;
        let tls = settings.as_ref().and_then(|it| it.tls.clone());
        let route = |(name, address)| (name, Route::new(address, true, &tls));
        let routes =
            RwLock::new(settings.into_iter().flat_map(|it| it.addresses).map(route).collect());
        Ok(Self { routes, own_name: folder.identity().name, secret, tls, folder })
    }

    /// Notes where a member is, unless `--peers` says so.
    pub fn learn(&self, name: &str, address: &str) {
        let mut routes = self.routes.write();
        if let Some(address) = parse_address(address)
            && routes.get(name).is_none_or(|it| !it.configured && it.address != address)
        {
            routes.insert(name.into(), Route::new(address, false, &self.tls));
        }
    }

    /// Knows these members from now on, and those in `--peers`.
    pub fn follow(&self, membership: &StoredMembership) {
        let is_member = |name: &String| membership.nodes().any(|(_, it)| it.name == *name);
        self.routes.write().retain(|name, route| route.configured || is_member(name));
        membership.nodes().for_each(|(_, it)| self.learn(&it.name, &it.address));
    }

    /// As `HOST:PORT`.
    pub fn address_of(&self, name: &str) -> Option<String> {
        Some(self.routes.read().get(name)?.address.authority()?.to_string())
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
    pub async fn probe(&self) -> Vec<(String, Result<ProbeResponse, Status>)> {
        let names: Vec<_> =
            self.routes.read().keys().filter(|it| **it != self.own_name).cloned().collect();
        let answers = join_all(names.iter().map(|name| self.ask(name))).await;
        names.into_iter().zip(answers).collect()
    }

    pub async fn ask(&self, name: &str) -> Result<ProbeResponse, Status> {
        let answer = timeout(limits::PEER_CALL, self.client_by_name(name)?.probe(Empty {})).await;
        Ok(answer.map_err(|_| Status::unavailable("no answer"))??.into_inner())
    }

    fn labelled(
        &self,
        name: &str,
        lane: Lane,
        addressee: Option<Addressee>,
    ) -> Result<Client, Status> {
        let channel =
            self.routes.read().get(name).map(|route| route.lines[lane as usize].channel());
        let (Some(channel), Some(secret)) = (channel, self.secret.clone()) else {
            return Err(Status::not_found(format!("--peers has no address for {name}")));
        };
        let name = BinaryMetadataValue::from_bytes(name.as_bytes());
        let client = PeerClient::with_interceptor(channel, Label { secret, name, addressee });
        Ok(client.max_decoding_message_size(limits::PEER_MESSAGE_BYTES))
    }
}

impl Route {
    fn new(address: Uri, configured: bool, tls: &Option<Arc<Tls>>) -> Self {
        let lines = [Lane::Control, Lane::Bulk, Lane::Snapshot]
            .map(|lane| Line::new(address.clone(), lane, tls.clone()));
        Self { address, configured, lines }
    }
}
