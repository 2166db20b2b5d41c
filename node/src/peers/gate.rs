//! The metadata of a peer's call: proof of the cluster's secret, and who the call is meant for.

use sha2::{Digest, Sha256};
use tonic::{
    Request, Status,
    metadata::{AsciiMetadataValue, MetadataMap},
    service::Interceptor,
};

use crate::raft::NodeId;

const SECRET: &str = "authorization";
const HISTORY: &str = "blackboard-history";
const RECIPIENT: &str = "blackboard-recipient";

/// Which node of which cluster a call is for. An address alone says neither.
#[derive(Clone, Copy)]
pub struct Addressee {
    pub history_id: u64,
    pub node_id: NodeId,
}

impl Addressee {
    pub fn of(metadata: &MetadataMap) -> Option<Self> {
        let number = |key| metadata.get(key)?.to_str().ok()?.parse().ok();
        Some(Self { history_id: number(HISTORY)?, node_id: number(RECIPIENT)? })
    }
}

#[derive(Clone)]
pub struct Secret(AsciiMetadataValue);

impl Secret {
    pub fn new(secret: &str) -> anyhow::Result<Self> {
        let mut value: AsciiMetadataValue = format!("Bearer {secret}").parse()?;
        value.set_sensitive(true);
        Ok(Self(value))
    }
}

/// Lets in only the calls that carry the secret, before their messages are read.
impl Interceptor for Secret {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        // Comparing hashes takes a time that says nothing about the secret.
        match request.metadata().get(SECRET).map(Sha256::digest) {
            Some(offered) if offered == Sha256::digest(&self.0) => Ok(request),
            _ => Err(Status::unauthenticated("wrong cluster secret")),
        }
    }
}

/// Labels an outgoing call.
#[derive(Clone)]
pub struct Label {
    pub secret: Secret,
    pub addressee: Option<Addressee>,
}

impl Interceptor for Label {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let metadata = request.metadata_mut();
        metadata.insert(SECRET, self.secret.0.clone());
        if let Some(Addressee { history_id, node_id }) = self.addressee {
            metadata.insert(HISTORY, history_id.into());
            metadata.insert(RECIPIENT, node_id.into());
        }
        Ok(request)
    }
}
