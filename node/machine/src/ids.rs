//! The identifiers that keys are made of.

use std::fmt;

use blackboard_proto::Token;

/// A tenant. Tenants and applications take their numbers from one count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TenantId(pub u64);

impl TenantId {
    /// Stands for the operators, whose tokens and acts belong to no tenant.
    pub const CLUSTER: Self = Self(0);
}

/// An application, numbered across all tenants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ApplicationId(pub u64);

/// A case, numbered within its application, so that keys stay short whatever its ID.
#[derive(Clone, Copy, Debug)]
pub struct CaseNumber(pub u64);

/// Stands for an author's operation ID within a case.
#[derive(Clone, Copy, Debug)]
pub struct OperationDigest(pub [u8; 16]);

/// Stands for a name within a case. Its length keeps the key that holds it free of an allocation.
#[derive(Clone, Copy, Debug)]
pub struct NameDigest(pub [u8; 15]);

/// The place of an entry in its application.
#[derive(Clone, Copy, Debug)]
pub struct Position(pub u64);

/// Stands for a token in the log and in the state: the first half of its SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CredentialId(pub [u8; 16]);

impl CredentialId {
    /// The ID of `token`.
    pub fn of(token: &Token) -> Self {
        Self::from_hash(&token.sha256())
    }

    /// Takes the ID from the front of a hash. A short one gives an ID that no token has.
    pub fn from_hash(hash: &[u8]) -> Self {
        Self(hash.first_chunk().copied().unwrap_or_default())
    }

    pub(crate) fn from_hex(token_id: &str) -> Self {
        Self::from_hash(&hex::decode(token_id).unwrap_or_default())
    }
}

impl fmt::Display for CredentialId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
