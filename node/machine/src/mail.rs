//! Messages. Each is an entry of a case, and has a numbered place in its recipient's inbox.
//!
//! Reading changes nothing. Only the recipient's word that it has read a message takes it out.

use blackboard_proto::{
    Code, Entry, GetMessageRequest, GetMessageResponse, Mail, MarkMailRequest, MarkMailResponse,
    Member, MessageKind, NewMessage, ReadInboxRequest, ReadInboxResponse, SentMessage,
    change::Intent, entry::Body, limits::PAGE_BYTES,
};
use itertools::Either;
use prost::Message;

use crate::{
    ApplicationId, Fault, View, Wake,
    access::{Agent, denied},
    draft::{Draft, Fact},
    failure::{Failure, missing, refusal},
    history::History,
    ids::{NameDigest, Position},
    keys::{self, Key},
    records::{Letter, Number},
    sets::Set,
    transaction::Transaction,
    view::Records,
};

/// The messages that a page looks at.
const PAGE: usize = 100;

/// A message with its entry, and its number in the inbox.
type Sent = (Entry, NewMessage, u64);

/// The messages to one agent or person.
#[derive(Clone, Copy)]
pub struct Inbox(ApplicationId, NameDigest);

impl Inbox {
    pub fn of(application: ApplicationId, name: &str) -> Self {
        Self(application, NameDigest::of(name))
    }

    fn letter(self, sequence: u64) -> Key {
        keys::letter(self.0, self.1, sequence)
    }

    fn unread(self) -> Set {
        Set(keys::unread(self.0, self.1))
    }

    /// The number of the newest message.
    pub fn last(self, view: &impl View) -> Result<u64, Fault> {
        Ok(view.record::<Number>(&keys::inbox(self.0, self.1))?.map_or(0, |it| it.value))
    }

    /// For a message whose case is erased.
    pub fn remove(self, state: &mut Transaction<impl View>, sequence: u64) -> Result<(), Fault> {
        state.delete(self.letter(sequence));
        self.unread().set(state, sequence, false)
    }

    pub fn unread_after(
        self,
        view: &impl View,
        after: u64,
    ) -> impl Iterator<Item = Result<u64, Fault>> {
        self.unread().from(view, after.saturating_add(1))
    }

    pub fn mark(
        self,
        state: &mut Transaction<impl View>,
        sequence: u64,
        read: bool,
    ) -> Result<(), Fault> {
        let Some(mut letter) = state.record::<Letter>(&self.letter(sequence))? else {
            return Ok(());
        };
        letter.delivered_at_ms.get_or_insert(state.now_ms);
        if read {
            letter.read_at_ms.get_or_insert(state.now_ms);
            self.unread().set(state, sequence, false)?;
        }
        state.put(self.letter(sequence), &letter);
        Ok(())
    }
}

pub fn send(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    mut message: NewMessage,
) -> Result<(), Failure> {
    let (sender, id) = (draft.author, draft.history.application);
    let parent = (message.parent_id > 0)
        .then(|| {
            shown_to(sender, draft.history.case_id, sent(state, &draft.history, message.parent_id))
        })
        .transpose()?;
    let mut is_asked = false;
    if let Some((entry, asked, sequence)) = parent.filter(|_| message.kind() == MessageKind::Reply)
    {
        if asked.to != sender.name || entry.author.is_empty() {
            return Err(denied(
                "a reply answers what another agent sent to you; hang a note under this one",
            )
            .into());
        }
        let key = Inbox::of(id, sender.name).letter(sequence);
        let mut letter: Letter = state.required(&key)?;
        letter.reply.get_or_insert(draft.next().1);
        state.put(key, &letter);
        (message.to, is_asked) = (entry.author, asked.kind() == MessageKind::Ask);
    }
    if !is_asked {
        check_edge(state, sender, &message.to)?;
    }
    post(state, draft, message, false)
}

fn check_edge(view: &impl View, sender: &Agent, to: &str) -> Result<(), Failure> {
    if sender.application.is_open() {
        return Ok(());
    }
    let (member, from) =
        (|name| view.record::<Member>(&keys::member(sender.application.id, name)), sender.name);
    let recipient = member(to)?.ok_or_else(|| missing("agent or person", to))?;
    let message = if !member(from)?.is_some_and(|it| it.sends_to.iter().any(|it| it == to)) {
        format!("the application's messaging has no edge from {from:?} to {to:?}")
    } else if !recipient.accepts(from) {
        format!("the accept_from of {to:?} lacks {from:?}")
    } else {
        return Ok(());
    };
    Err(denied(message + "; write to an agent that it allows").into())
}

/// Adds the entry, and puts it in the inbox.
pub fn post(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    message: NewMessage,
    from_cluster: bool,
) -> Result<(), Failure> {
    let application = draft.history.application;
    let inbox = Inbox::of(application, &message.to);
    let sequence = inbox.last(state)? + 1;
    state.put(keys::inbox(inbox.0, inbox.1), &Number { value: sequence });
    state.put(inbox.letter(sequence), &Letter { position: draft.next().1, ..Letter::default() });
    inbox.unread().set(state, sequence, true)?;
    state.wakes.push(Wake::Agent(application, message.to.clone()));
    let body = Body::Message(SentMessage { message: Some(message), sequence });
    Ok(draft.add(Fact { author: from_cluster.then(String::new), ..body.into() })?)
}

/// Whether a write only replies to asks that its author got. That needs no right to the case.
pub fn only_answers(
    view: &impl View,
    author: &Agent,
    case_id: &str,
    intents: &[Intent],
) -> Result<bool, Fault> {
    let history = History::load(view, author.application.id, case_id)?;
    for intent in intents {
        let parent = match intent {
            Intent::Send(it) if it.kind() == MessageKind::Reply && !history.head.erased => {
                history.at(view, it.parent_id)?
            }
            _ => None,
        };
        let asked = parent.as_ref().and_then(Entry::message);
        if !asked.is_some_and(|it| it.kind() == MessageKind::Ask && it.to == author.name) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Its entry, what it says, and its number in the inbox.
fn sent(view: &impl View, history: &History, message_id: u64) -> Result<Sent, Failure> {
    let entry = history.at(view, message_id)?.unwrap_or_default();
    match entry.body.clone() {
        Some(Body::Message(SentMessage { message: Some(message), sequence })) => {
            Ok((entry, message, sequence))
        }
        _ => Err(refusal(
            Code::NotFound,
            format!("the case {:?} has no message {message_id}; check both", history.case_id),
        )),
    }
}

/// Only the two ends of a message, and the case's readers, learn whether it exists.
fn shown_to(agent: &Agent, case_id: &str, found: Result<Sent, Failure>) -> Result<Sent, Failure> {
    if !found.as_ref().is_ok_and(|(entry, it, _)| entry.author == agent.name || it.to == agent.name)
    {
        agent.require(agent.grants.read, "read")?;
        agent.check_case(case_id)?;
    }
    found
}

pub fn get(
    view: &impl View,
    agent: &Agent,
    request: &GetMessageRequest,
) -> Result<GetMessageResponse, Failure> {
    let (id, case_id) = (agent.application.id, &request.case_id);
    let found =
        History::accessible(view, id, case_id).and_then(|it| sent(view, &it, request.message_id));
    let (entry, message, sequence) = shown_to(agent, case_id, found)?;
    agent.application.check_binding(&request.conversation)?;
    let letter: Letter = view.required(&Inbox::of(id, &message.to).letter(sequence))?;
    let reply = letter.reply.map(|it| view.required(&keys::entry(id, Position(it)))).transpose()?;
    Ok(GetMessageResponse { mail: Some(Mail { reply, ..letter.with(entry) }.into()) })
}

pub fn read(
    view: &impl View,
    agent: &Agent,
    request: &ReadInboxRequest,
) -> Result<ReadInboxResponse, Failure> {
    agent.application.check_binding(&request.conversation)?;
    let (mail, reached, last) = page(view, agent, request.after_sequence, request.all)?;
    Ok(ReadInboxResponse { mail, next_after_sequence: (reached < last).then_some(reached) })
}

/// The messages after `after` whose cases are open, how far that went, and the inbox's last number.
pub fn page(
    view: &impl View,
    agent: &Agent,
    after: u64,
    all: bool,
) -> Result<(Vec<Mail>, u64, u64), Fault> {
    let (id, now_ms) = (agent.application.id, view.cluster()?.time_ms);
    let inbox = Inbox::of(id, agent.name);
    let last = inbox.last(view)?;
    let sequences = match all {
        true => Either::Left((after.min(last) + 1..=last).take(PAGE)),
        false => Either::Right(
            inbox.unread_after(view, after).take(PAGE).collect::<Result<Vec<_>, _>>()?.into_iter(),
        ),
    };
    let (mut mail, mut bytes) = (Vec::new(), 0);
    for (count, sequence) in (1..).zip(sequences) {
        if let Some(letter) = view.record::<Letter>(&inbox.letter(sequence))? {
            let entry: Entry = view.required(&keys::entry(id, Position(letter.position)))?;
            bytes += entry.encoded_len();
            if History::load(view, id, &entry.case_id)?.head.check_access(now_ms).is_ok() {
                mail.push(letter.with(entry));
            }
        }
        if count == PAGE || bytes >= PAGE_BYTES {
            return Ok((mail, sequence, last));
        }
    }
    Ok((mail, last, last))
}

/// A message whose case is closed can never be read. Such are old, so only the oldest are looked at.
pub fn count_unread(view: &impl View, agent: &Agent) -> Result<u64, Fault> {
    let (id, now_ms) = (agent.application.id, view.cluster()?.time_ms);
    let inbox = Inbox::of(id, agent.name);
    let mut count = inbox.unread().count(view)?;
    for sequence in inbox.unread().from(view, 0).take(PAGE) {
        let letter: Letter = view.required(&inbox.letter(sequence?))?;
        let entry: Entry = view.required(&keys::entry(id, Position(letter.position)))?;
        match History::load(view, id, &entry.case_id)?.head.check_access(now_ms) {
            Ok(()) => break,
            Err(_) => count -= 1,
        }
    }
    Ok(count)
}

pub fn mark(
    state: &mut Transaction<impl View>,
    agent: &Agent,
    request: MarkMailRequest,
) -> Result<MarkMailResponse, Failure> {
    let inbox = Inbox::of(agent.application.id, agent.name);
    let last = inbox.last(state)?;
    for sequence in request.sequences {
        if !(1..=last).contains(&sequence) {
            return Err(refusal(
                Code::NotFound,
                format!("the inbox has no message number {sequence}; read it again"),
            ));
        }
        inbox.mark(state, sequence, request.read)?;
    }
    Ok(MarkMailResponse {})
}

impl Letter {
    fn with(self, entry: Entry) -> Mail {
        Mail {
            entry: Some(entry),
            delivered_at_ms: self.delivered_at_ms,
            read_at_ms: self.read_at_ms,
            reply: None,
        }
    }
}
