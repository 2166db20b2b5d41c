//! The promise *Once*: an operation ID is answered again and again, but applied a single time.

use blackboard_proto::{Answer, Code, Outcome};
use sha2::{Digest, Sha256};

use crate::{
    Fault, View,
    failure::{Failure, refusal},
    ids::OperationDigest,
    keys::{self, Key},
    records::{Case, Receipt},
    transaction::Transaction,
    view::Records,
};

/// Receipts outlive releases. Another way to hash needs another version, beside this one.
const CONTENT_VERSION: u8 = 1;
const HASH_BYTES: usize = 16;
/// The receipts that a case's head keeps a tag of. It is part of the stored format.
const TAGGED_RECEIPTS: usize = 128;

/// The hash of what a caller asked for.
#[derive(Clone, Default)]
pub struct Content(Sha256);

impl Content {
    /// Starts a hash that no caller can work out.
    pub fn secret(view: &impl View) -> Result<Self, Fault> {
        let mut content = Self::default();
        content.add(view.required::<Vec<u8>>(&keys::secret())?);
        Ok(content)
    }

    /// Adds a field. Its length goes first, so that no two lists of fields hash alike.
    pub fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.update((field.as_ref().len() as u32).to_be_bytes());
        self.0.update(field);
        self
    }

    pub fn hash(self) -> [u8; HASH_BYTES] {
        *self.0.finalize().first_chunk().expect("SHA-256 is longer")
    }

    fn finish(self) -> Vec<u8> {
        [&[CONTENT_VERSION], &self.hash()[..]].concat()
    }
}

impl OperationDigest {
    pub fn of(author: &str, operation_id: &str) -> Self {
        let mut content = Content::default();
        content.add(author).add(operation_id);
        Self(content.hash())
    }

    fn tag(self) -> [u8; 2] {
        [self.0[0], self.0[1]]
    }
}

/// Nearly every write is new, and the tags spare it the search for a receipt that is not there.
impl Case {
    pub fn may_have_receipt(&self, operation: OperationDigest) -> bool {
        let tags = self.receipt_tags.as_chunks().0;
        tags.len() == TAGGED_RECEIPTS || tags.contains(&operation.tag())
    }

    pub fn note_receipt(&mut self, operation: OperationDigest) {
        if self.receipt_tags.len() < 2 * TAGGED_RECEIPTS {
            self.receipt_tags.extend(operation.tag());
        }
    }
}

/// The answer kept under `key`, if there is one.
pub fn recall(view: &impl View, key: &Key, content: &Content) -> Result<Option<Answer>, Failure> {
    let Some(receipt) = view.record::<Receipt>(key)? else { return Ok(None) };
    if receipt.content != content.clone().finish() {
        let message = "the operation ID is taken by other content; use a new ID for a new write";
        return Err(refusal(Code::OperationConflict, message));
    }
    let unknown = || Fault::Undecodable("the answer in a receipt".into());
    Ok(Some(receipt.response.answer.ok_or_else(unknown)?))
}

/// A refusal is never kept, so the caller may try again under the same ID.
pub fn keep(
    state: &mut Transaction<impl View>,
    key: Key,
    content: Content,
    answer: impl Into<Answer>,
) -> Answer {
    let answer = answer.into();
    let response = Outcome::Ok(answer.clone()).into();
    state.put(key, &Receipt { content: content.finish(), response });
    answer
}
