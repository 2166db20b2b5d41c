//! One connection to a peer, made again whenever it fails or leads to the wrong node.

use std::{error::Error, sync::Arc};

use hyper_util::{client::legacy::connect::HttpConnector, rt::TokioIo};
use parking_lot::Mutex;
use tokio::time::timeout;
use tonic::{
    Status,
    body::Body,
    codegen::http::{Request, Response},
    transport::{self, Endpoint, Uri},
};
use tower::{BoxError, ServiceExt, service_fn, util::BoxCloneSyncService};

use super::gate::MISDIRECTED;
use crate::{limits, tls::Tls};

pub type Channel = BoxCloneSyncService<Request<Body>, Response<Body>, transport::Error>;

/// Each lane is a connection of its own, so that small calls never wait behind large ones.
#[derive(Clone, Copy)]
pub enum Lane {
    Control,
    Bulk,
    Snapshot,
}

pub struct Line {
    address: Uri,
    lane: Lane,
    tls: Option<Arc<Tls>>,
    current: Arc<Mutex<Option<transport::Channel>>>,
}

impl Line {
    pub fn new(address: Uri, lane: Lane, tls: Option<Arc<Tls>>) -> Self {
        Self { address, lane, tls, current: Arc::default() }
    }

    /// Nodes can swap addresses while a name server remembers the old ones. A connection to the
    /// wrong node is a healthy one, so nothing else would make it look the name up again.
    pub fn channel(&self) -> Channel {
        let open = || connect(&self.address, self.lane, self.tls.clone());
        let (channel, current) =
            (self.current.lock().get_or_insert_with(open).clone(), self.current.clone());
        Channel::new(channel.map_response(move |response: Response<Body>| {
            if response.headers().contains_key(MISDIRECTED) {
                current.lock().take();
            }
            response
        }))
    }
}

/// Connects when first used, and again after a failure, looking the host up each time.
fn connect(address: &Uri, lane: Lane, tls: Option<Arc<Tls>>) -> transport::Channel {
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

/// Why a call failed, for a person.
pub fn cause(status: &Status) -> &str {
    match status.message() {
        "" => "it is no peer port",
        // A connection that the peer drops fails in many ways, which all say the same.
        _ if status.source().is_some() && !never_sent(status) => "it hung up; see its log",
        message => message,
    }
}
