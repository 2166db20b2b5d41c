//! The metadata of a peer's call: proof of the cluster's secret, and who the call is meant for.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use tonic::{
    Request, Status,
    metadata::{AsciiMetadataValue, BinaryMetadataValue, MetadataMap},
    service::Interceptor,
};

use crate::raft::NodeId;

const SECRET: &str = "authorization";
const HISTORY: &str = "blackboard-history";
const RECIPIENT: &str = "blackboard-recipient";
const NAME: &str = "blackboard-name-bin";
/// Marks the refusal of a call that has reached a node of another name.
pub const MISDIRECTED: &str = "blackboard-misdirected";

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

/// Lets in only the calls that carry the secret and this node's name, before their messages are read.
#[derive(Clone)]
pub struct Gate {
    pub secret: Secret,
    pub name: Arc<str>,
}

impl Interceptor for Gate {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        // Comparing hashes takes a time that says nothing about the secret.
        let metadata = request.metadata();
        if metadata.get(SECRET).map(Sha256::digest) != Some(Sha256::digest(&self.secret.0)) {
            return Err(Status::unauthenticated("wrong cluster secret"));
        }
        if metadata
            .get_bin(NAME)
            .and_then(|it| it.to_bytes().ok())
            .is_none_or(|it| it != *self.name)
        {
            let mut refusal = Status::not_found(format!("{} answers at its address", self.name));
            refusal.metadata_mut().insert(MISDIRECTED, 1.into());
            return Err(refusal);
        }
        Ok(request)
    }
}

/// Labels an outgoing call.
#[derive(Clone)]
pub struct Label {
    pub secret: Secret,
    pub name: BinaryMetadataValue,
    pub addressee: Option<Addressee>,
}

impl Interceptor for Label {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let metadata = request.metadata_mut();
        metadata.insert(SECRET, self.secret.0.clone());
        metadata.insert_bin(NAME, self.name.clone());
        if let Some(Addressee { history_id, node_id }) = self.addressee {
            metadata.insert(HISTORY, history_id.into());
            metadata.insert(RECIPIENT, node_id.into());
        }
        Ok(request)
    }
}
