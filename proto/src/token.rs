//! The form of a token, and the hash under which a cluster knows it.

use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

use crate::{Code, Error, Role, TokenState};

const PREFIX: &str = "bb_";
pub(crate) const ID_BYTES: usize = 16;

/// A well-formed bearer token. It prints as `Token(..)`, so that it cannot reach a log by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Token(String);

impl Token {
    /// Makes a token from bytes that came from a cryptographic generator.
    pub fn from_random(bytes: [u8; 24]) -> Self {
        Self(PREFIX.to_owned() + &hex::encode(bytes))
    }

    /// The token itself.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// What names the token in listings and in the audit log. It is no secret.
    pub fn id(&self) -> String {
        hex::encode(&self.sha256()[..ID_BYTES])
    }

    /// The hash, which is all that a cluster stores.
    pub fn sha256(&self) -> [u8; 32] {
        Sha256::digest(&self.0).into()
    }
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let secret = text.strip_prefix(PREFIX).unwrap_or_default();
        if (32..=128).contains(&secret.len()) && secret.bytes().all(|b| b.is_ascii_alphanumeric()) {
            return Ok(Self(text.to_owned()));
        }
        let message = "the token is malformed; it should be bb_ and 32 to 128 letters and digits";
        Err(Error::new(Code::Unauthenticated, message))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.as_str_name().trim_start_matches("ROLE_").to_lowercase())
    }
}

impl fmt::Display for TokenState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.as_str_name().trim_start_matches("TOKEN_STATE_").to_lowercase())
    }
}
