//! A write on its way: the facts that its intents have come to, before any is recorded.

use blackboard_proto::{
    Code, Conflict, Entry, Error, Provenance, entry::Body, limits::WRITE_BYTES,
};
use prost::Message;
use smallvec::SmallVec;

use crate::{
    Fault, View,
    access::Agent,
    history::History,
    ids::{CaseNumber, Position},
    keys,
    names::{self, Name},
    records::{Counters, Version},
    revisions,
    transaction::Transaction,
    usage,
};

pub struct Draft<'a> {
    pub author: &'a Agent<'a>,
    pub history: History<'a>,
    /// Whether the case had no entry before this write.
    pub is_first: bool,
    pub facts: SmallVec<[Fact; 1]>,
    /// Guards are checked after limits, so one that fails is only noted.
    pub conflicts: Vec<Conflict>,
    /// The text that its patches have gone through.
    pub searched_bytes: usize,
    content_bytes: usize,
}

/// What an intent comes to.
pub struct Fact {
    pub body: Body,
    /// That of an artifact.
    pub content: Vec<u8>,
    pub evidence_id: Option<String>,
    /// Its author, and how it came over, if a merge brought it.
    pub merged: Option<(String, Box<Provenance>)>,
}

impl From<Body> for Fact {
    fn from(body: Body) -> Self {
        Self { body, content: Vec::new(), evidence_id: None, merged: None }
    }
}

impl Fact {
    /// What it counts for in the quotas, if its entry has this much in IDs.
    pub fn weight(&self, id_bytes: usize) -> u64 {
        let bytes = match &self.body {
            Body::Observation(it) => it.encoded_len(),
            // The index repeats its name.
            body => 2 * body.encoded_len() + self.content.len(),
        };
        usage::weight(id_bytes + bytes)
    }
}

impl<'a> Draft<'a> {
    pub fn new(author: &'a Agent, history: History<'a>) -> Self {
        Self {
            author,
            is_first: history.head.revision == 0,
            history,
            facts: SmallVec::new(),
            conflicts: Vec::new(),
            searched_bytes: 0,
            content_bytes: 0,
        }
    }

    /// Evidence, patches and merges come to more than the request held, so the size is checked again.
    pub fn add(&mut self, fact: impl Into<Fact>) -> Result<(), Error> {
        let fact = fact.into();
        self.content_bytes += match &fact.body {
            Body::Observation(it) => it.json_bytes(),
            _ => fact.content.len(),
        };
        if self.content_bytes > WRITE_BYTES {
            let message = format!("the write comes to over {WRITE_BYTES} bytes; split it");
            return Err(Error::new(Code::TooLarge, message));
        }
        self.facts.push(fact);
        Ok(())
    }

    /// The case's newest revision, with the facts so far.
    pub fn revision(&self) -> u64 {
        self.history.head.revision + self.facts.len() as u64
    }

    pub fn has(&self, view: &impl View, name: Name) -> Result<bool, Fault> {
        let recorded = self.history.versions(view, name, self.history.head.revision).next();
        Ok(recorded.transpose()?.is_some()
            || self.facts.iter().any(|it| Name::of(&it.body) == Some(name)))
    }

    /// Gives each fact the next revision and position, and stores it as a copy of `entry`.
    pub fn record(
        &mut self,
        state: &mut Transaction<impl View>,
        counters: &mut Counters,
        entry: &mut Entry,
    ) -> Result<(), Fault> {
        let (id, head) = (self.history.application, &mut self.history.head);
        for Fact { body, content, evidence_id, merged } in self.facts.drain(..) {
            counters.position += 1;
            let position = Position(counters.position);
            revisions::add(state, id, head, position);
            if let Some(name) = Name::of(&body) {
                let deleted = matches!(&body, Body::Artifact(it) if it.deleted);
                let size = content.len() as u64;
                let version =
                    Version { revision: head.revision, position: position.0, deleted, size };
                names::add(state, id, CaseNumber(head.number), name, version)?;
            }
            if !content.is_empty() {
                state.put_bytes(keys::content(id, position), &content);
            }
            let (author, provenance) = merged.unzip();
            entry.author.clear();
            entry.author.push_str(author.as_deref().unwrap_or(self.author.name));
            (entry.revision, entry.position) = (head.revision, position.0);
            (entry.body, entry.evidence_id, entry.provenance) =
                (Some(body), evidence_id, provenance);
            state.put(keys::entry(id, position), entry);
        }
        head.updated_at_ms = entry.recorded_at_ms;
        Ok(())
    }
}
