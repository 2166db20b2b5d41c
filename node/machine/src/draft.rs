//! A write on its way: the facts that its intents have come to, before any is recorded.

use blackboard_proto::{
    Claim, Code, Conflict, Entry, Error, Provenance, entry::Body, limits::WRITE_BYTES,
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
    usage::{self, Meter},
    view::Records,
};

/// The records of tasks and the like that one write may read or change, which takes some milliseconds.
const MOST_TOUCHED: usize = 10_000;

/// About what is kept of a task or a message beside its entries.
const RECORD_BYTES: usize = 64;

pub struct Draft<'a> {
    pub author: &'a Agent<'a>,
    pub conversation_id: &'a str,
    pub history: History<'a>,
    /// Whether the case had no entry before this write.
    pub is_first: bool,
    pub facts: SmallVec<[Fact; 1]>,
    /// Guards are checked after limits, so one that fails is only noted.
    pub conflicts: Vec<Conflict>,
    /// The text that its patches have gone through.
    pub searched_bytes: usize,
    pub claimed: Option<Box<Claim>>,
    content_bytes: usize,
    touched: usize,
    /// The application's newest before this write.
    position: u64,
}

/// What an intent comes to.
pub struct Fact {
    pub body: Body,
    /// That of an artifact.
    pub content: Vec<u8>,
    pub evidence_id: Option<String>,
    /// Set if that is not the write's.
    pub author: Option<String>,
    pub provenance: Option<Box<Provenance>>,
}

impl From<Body> for Fact {
    fn from(body: Body) -> Self {
        Self { body, content: Vec::new(), evidence_id: None, author: None, provenance: None }
    }
}

impl Fact {
    fn deletes(&self) -> bool {
        matches!(&self.body, Body::Artifact(it) if it.deleted)
    }

    /// What it counts for in the quotas, if its entry has this much in IDs.
    pub fn weight(&self, id_bytes: usize) -> u64 {
        let bytes = match &self.body {
            Body::Observation(it) => it.encoded_len(),
            // The index repeats its path.
            body @ Body::Artifact(_) => 2 * body.encoded_len() + self.content.len(),
            body => body.encoded_len() + RECORD_BYTES,
        };
        usage::weight(id_bytes + bytes)
    }
}

impl<'a> Draft<'a> {
    pub fn new(
        author: &'a Agent,
        conversation_id: &'a str,
        history: History<'a>,
        meter: &Meter,
    ) -> Self {
        Self {
            author,
            conversation_id,
            claimed: None,
            touched: 0,
            position: meter.counters.position,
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
            Body::Finding(it) => it.encoded_len(),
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

    /// The revision and the position that the next fact will get.
    pub fn next(&self) -> (u64, u64) {
        (self.revision() + 1, self.position + self.facts.len() as u64 + 1)
    }

    pub fn touch(&mut self, records: usize) -> Result<(), Error> {
        self.touched += records;
        let message = "the write bears on too many tasks or entries at once; split it";
        if self.touched > MOST_TOUCHED { Err(Error::new(Code::TooLarge, message)) } else { Ok(()) }
    }

    /// Whether the name stands for something, with the facts so far.
    pub fn has(&self, view: &impl View, name: Name) -> Result<bool, Fault> {
        let is_named =
            |it: &&Fact| [Name::of(&it.body), Name::sort_of(&it.body)].contains(&Some(name));
        if let Some(fact) = self.facts.iter().rfind(is_named) {
            return Ok(!fact.deletes());
        }
        let recorded = self.history.versions(view, name, self.history.head.revision).next();
        Ok(recorded.transpose()?.is_some_and(|it| !it.deleted))
    }

    pub fn body_at(&self, view: &impl View, revision: u64) -> Result<Option<Body>, Fault> {
        Ok(match revision.checked_sub(self.history.head.revision + 1) {
            Some(index) => self.facts.get(index as usize).map(|it| it.body.clone()),
            None => self.history.at(view, revision)?.and_then(|it| it.body),
        })
    }

    /// Gives each fact the next revision and position, and stores it as a copy of `entry`.
    pub fn record(
        &mut self,
        state: &mut Transaction<impl View>,
        counters: &mut Counters,
        entry: &mut Entry,
    ) -> Result<(), Fault> {
        let (id, head) = (self.history.application, &mut self.history.head);
        for fact in self.facts.drain(..) {
            counters.position += 1;
            let (position, case) = (Position(counters.position), CaseNumber(head.number));
            revisions::add(state, id, head, position);
            let (deleted, size) = (fact.deletes(), fact.content.len() as u64);
            let version = Version { revision: head.revision, position: position.0, deleted, size };
            let Fact { body, content, evidence_id, author, provenance } = fact;
            counters.recorded.count(&body);
            if let Some(name) = Name::of(&body) {
                names::add(state, id, case, name, version)?;
            }
            if let Some(key) = Name::sort_of(&body).map(|it| it.key(id, case))
                && !state.has(&key)?
            {
                state.put(key, &version);
            }
            if let Body::Finding(event) = &body
                && let Some(added) = &event.finding
            {
                state.put(keys::finding(id, added.severity, position), &());
                state.put(Name::Severity(added.severity, event.finding_id).key(id, case), &());
            }
            if !content.is_empty() {
                state.put_bytes(keys::content(id, position), &content);
            }
            let is_told = matches!(&body, Body::Observation(it) if it.conversation_id == self.conversation_id);
            entry
                .conversation_id
                .replace_range(.., if is_told { "" } else { self.conversation_id });
            entry.author.replace_range(.., author.as_deref().unwrap_or(self.author.name));
            (entry.revision, entry.position) = (head.revision, position.0);
            (entry.body, entry.evidence_id, entry.provenance) =
                (Some(body), evidence_id, provenance);
            state.put(keys::entry(id, position), entry);
        }
        head.updated_at_ms = entry.recorded_at_ms;
        Ok(())
    }
}
