//! The promise *Once*: an operation ID is answered again and again, but applied a single time.

use blackboard_proto::{Answer, Code, Outcome};
use sha2::{Digest, Sha256};

use crate::{
    Fault, View,
    failure::{Failure, refusal},
    keys::Key,
    records::Receipt,
    transaction::Transaction,
    view::Records,
};

/// Receipts outlive releases. Another way to hash needs another version, beside this one.
const CONTENT_VERSION: u8 = 1;
const HASH_BYTES: usize = 16;

/// The hash of what a caller asked for.
#[derive(Default)]
pub struct Content(Sha256);

impl Content {
    /// Adds a field. Its length goes first, so that no two lists of fields hash alike.
    pub fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.update((field.as_ref().len() as u32).to_be_bytes());
        self.0.update(field);
        self
    }

    fn finish(self) -> Vec<u8> {
        [&[CONTENT_VERSION], &self.0.finalize()[..HASH_BYTES]].concat()
    }
}

/// Returns the answer kept under `key`, or else runs `handler` and keeps its answer. A refusal is
/// not kept, so the caller may try again under the same ID.
pub fn once<'a, V: View, R: Into<Answer>>(
    state: &mut Transaction<'a, V>,
    key: Key,
    content: Content,
    handler: impl FnOnce(&mut Transaction<'a, V>) -> Result<R, Failure>,
) -> Result<Answer, Failure> {
    let content = content.finish();
    if let Some(receipt) = state.record::<Receipt>(&key)? {
        if receipt.content != content {
            let message =
                "the operation ID is taken by other content; use a new ID for a new write";
            return Err(refusal(Code::OperationConflict, message));
        }
        let unknown = || Fault::Undecodable("the answer in a receipt".into());
        return Ok(receipt.response.answer.ok_or_else(unknown)?);
    }
    let answer: Answer = handler(state)?.into();
    state.put(key, &Receipt { content, response: Outcome::Ok(answer.clone()).into() });
    Ok(answer)
}
