//! Ways to build messages, and what makes them well formed.

use crate::{
    Change, Entry, Error, Mail, MessageKind, NewMessage,
    change::Intent,
    check::{id, require, size},
    entry::Body,
    limits,
};

impl NewMessage {
    /// A message that expects no answer.
    pub fn note(to: impl Into<String>, text: impl Into<String>) -> Self {
        Self { to: to.into(), text: text.into(), ..Self::default() }
    }

    /// One that its recipient may always reply to.
    pub fn ask(to: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind: MessageKind::Ask.into(), ..Self::note(to, text) }
    }

    /// The answer to a message that the agent got.
    pub fn reply(parent_id: u64, text: impl Into<String>) -> Self {
        Self { kind: MessageKind::Reply.into(), parent_id, ..Self::note("", text) }
    }

    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        match MessageKind::try_from(self.kind) {
            Ok(MessageKind::Reply) => require(
                self.parent_id > 0 && self.to.is_empty(),
                "a reply names the message that it answers, and no recipient",
            ),
            Ok(_) => id("the recipient", &self.to),
            Err(_) => require(false, "the message is of a kind that this version lacks"),
        }?;
        require(!self.text.trim().is_empty(), "the message is empty; say something")?;
        size("the message", self.text.len(), limits::TEXT_BYTES).map(|()| self.text.len())
    }
}

impl From<NewMessage> for Change {
    fn from(message: NewMessage) -> Self {
        Intent::Send(message).into()
    }
}

impl Entry {
    /// The message, if that is what this entry holds. Its ID is the revision.
    pub fn message(&self) -> Option<&NewMessage> {
        match &self.body {
            Some(Body::Message(sent)) => sent.message.as_ref(),
            _ => None,
        }
    }
}

impl Mail {
    /// What was sent.
    pub fn message(&self) -> Option<&NewMessage> {
        self.entry.as_ref()?.message()
    }

    /// Its number in the recipient's inbox.
    pub fn sequence(&self) -> u64 {
        match self.entry.as_ref().and_then(|it| it.body.as_ref()) {
            Some(Body::Message(sent)) => sent.sequence,
            _ => 0,
        }
    }
}
