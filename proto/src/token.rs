//! The form of a token, and the hash under which a cluster knows it.

use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

use crate::{Code, Error};

const PREFIX: &str = "bb_";

/// A well-formed bearer token. It prints as `Token(..)`, so that it cannot reach a log by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Token(String);

impl Token {
    /// Makes a token from bytes that came from a cryptographic generator.
    pub fn from_random(bytes: [u8; 24]) -> Self {
        Self(bytes.iter().fold(PREFIX.to_owned(), |text, byte| text + &format!("{byte:02x}")))
    }

    /// The token itself.
    pub fn reveal(&self) -> &str {
        &self.0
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
