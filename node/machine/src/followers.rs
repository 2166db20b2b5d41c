//! Named cursors, which the cluster keeps for an agent: what it depends on, and how far it has dealt
//! with that and with its mail. Waiting is the node's business.

use blackboard_proto::{
    AcknowledgeRequest, AcknowledgeResponse, Code, DEFAULT_CURSOR, Entry, Error, FollowRequest,
    FollowResponse, Interest, Progress, WaitRequest, WaitResponse,
    filter::Only,
    interest::Scope,
    limits,
    limits::{PAGE_BYTES, PAGE_ENTRIES},
};
use prost::Message;

use crate::{
    Caller, Fault, View, Wake,
    access::{Agent, Reader},
    failure::{Failure, refusal, separate},
    feed,
    ids::NameDigest,
    keys::{self, Key},
    mail::{self, Inbox},
    records::Follower,
    tasks::claims,
    transaction::Transaction,
    usage::{self, Meter},
    view::Records,
};

pub fn follow(
    state: &mut Transaction<impl View>,
    agent: &Agent,
    request: FollowRequest,
) -> Result<FollowResponse, Failure> {
    let FollowRequest { cursor, interests, forget, conversation } = request;
    for interest in &interests {
        agent.require(agent.grants.read, "read")?;
        match &interest.scope {
            Some(Scope::CaseId(case_id)) => agent.check_case(case_id)?,
            _ => feed::check_prefix(agent.grants, interest.stem())?,
        }
    }
    let application = agent.application;
    application.check_binding(&conversation)?;
    let (key, mut meter) = (key(agent, &cursor), Meter::load(state, application)?);
    let old: Option<Follower> = state.record(&key)?;
    let charged = old.as_ref().map_or(0, |it| it.stored_bytes);
    // One that followed nothing has kept no place among the entries.
    let position = old
        .as_ref()
        .filter(|it| !it.interests.is_empty())
        .map_or(meter.counters.position, |it| it.position);
    let mut new = Follower { interests, position, ..old.unwrap_or_default() };
    new.stored_bytes = if forget {
        0
    } else {
        usage::weight(cursor.len() + new.interests.iter().map(Interest::encoded_len).sum::<usize>())
    };
    meter.charge(application, usage::bytes(new.stored_bytes.saturating_sub(charged)))?;
    meter.refund(usage::bytes(charged.saturating_sub(new.stored_bytes)));
    meter.store(state);
    if new.stored_bytes > charged {
        state.check_space()?;
    }
    if forget {
        state.delete(key);
    } else {
        state.put(key, &new);
    }
    state.wakes.push(Wake::Agent(application.id, agent.name.into()));
    Ok(FollowResponse {})
}

/// What the IDs of the cases start with, whose entries a cursor of the caller's may bring.
pub fn followed(
    view: &impl View,
    caller: &Caller,
    cursor: &str,
) -> Result<Result<Vec<String>, Error>, Fault> {
    separate(caller.as_in(view, |caller, _| {
        let follower = load(view, &caller.agent()?, cursor)?;
        Ok(follower.interests.iter().map(|it| it.stem().into()).collect())
    }))
}

pub fn news(
    view: &impl View,
    agent: &Agent,
    request: &WaitRequest,
) -> Result<WaitResponse, Failure> {
    let application = agent.application;
    application.check_binding(&request.conversation)?;
    let follower = load(view, agent, &request.cursor)?;
    let history_id = application.history_id(view.cluster()?.history_id);
    let after = request.after.unwrap_or(Progress { history_id, ..Progress::default() });
    check_history(after, history_id)?;
    let (mail, sequence, last_sequence) =
        mail::page(view, agent, follower.sequence.max(after.sequence), false)?;

    let (position, newest) =
        (follower.position.max(after.position), application.counters(view)?.position);
    let conversation_id = request.conversation.as_ref().map_or("", |it| &it.id);
    let is_wanted = follower.wants(view, agent, conversation_id)?;
    let (mut entries, mut position) = match follower.interests.is_empty() || !agent.grants.read {
        true => (Vec::new(), newest),
        false => {
            let (reader, last) = (
                Reader { application, grants: agent.grants },
                newest.min(position.saturating_add(PAGE_ENTRIES as u64)),
            );
            feed::between(view, &reader, position, last, PAGE_BYTES, is_wanted)?
        }
    };
    let most = application.limits().page_entries() as usize;
    if entries.len() > most {
        entries.truncate(most);
        position = entries.last().map_or(position, |it| it.position);
    }
    let (progress, more) = (
        Progress { position, sequence, history_id },
        position < newest || sequence < last_sequence,
    );
    Ok(WaitResponse { entries, mail, progress: Some(progress), more })
}

/// The cursor of this name, or with "" the default one, if it follows anything.
pub fn place(view: &impl View, agent: &Agent, cursor: &str) -> Result<Option<Follower>, Fault> {
    let key = key(agent, if cursor.is_empty() { DEFAULT_CURSOR } else { cursor });
    Ok(view.record::<Follower>(&key)?.filter(|it| !it.interests.is_empty()))
}

impl Follower {
    /// Tells the entries that are news to this conversation. Mail comes by another way.
    pub fn wants(
        &self,
        view: &impl View,
        agent: &Agent,
        conversation_id: &str,
    ) -> Result<impl Fn(&Entry) -> bool, Failure> {
        let capabilities = claims::capabilities(view, agent, &[])?;
        let can_work = move |entry: &Entry| {
            agent.application.is_open()
                || entry
                    .task()
                    .is_none_or(|it| it.readied.iter().any(|it| capabilities.contains(it)))
        };
        Ok(move |entry: &Entry| {
            let is_own =
                !conversation_id.is_empty() && entry.writer() == (agent.name, conversation_id);
            let fits = |it: &Interest| {
                let is_for_work = it
                    .filter
                    .as_ref()
                    .is_some_and(|it| matches!(it.only, Some(Only::ReadyTasks(_))));
                it.covers(entry) && (!is_for_work || can_work(entry))
            };
            !is_own
                && entry.message().is_none_or(|it| it.to != agent.name)
                && self.interests.iter().any(fits)
        })
    }
}

pub fn acknowledge(
    state: &mut Transaction<impl View>,
    agent: &Agent,
    AcknowledgeRequest { cursor, progress }: AcknowledgeRequest,
) -> Result<AcknowledgeResponse, Failure> {
    let (application, progress) = (agent.application, progress.unwrap_or_default());
    let mut follower = load(state, agent, &cursor)?;
    check_history(progress, application.history_id(state.cluster()?.history_id))?;
    let inbox = Inbox::of(application.id, agent.name);
    if progress.position > application.counters(state)?.position
        || progress.sequence > inbox.last(state)?
    {
        return Err(refusal(
            Code::Invalid,
            "that would skip what has yet to happen; give the progress of a wait",
        ));
    }
    let unread = inbox.unread_after(state, follower.sequence).take(limits::PAGE_ENTRIES);
    let passed = unread.take_while(|it| !it.as_ref().is_ok_and(|&it| it > progress.sequence));
    for sequence in passed.collect::<Result<Vec<_>, _>>()? {
        inbox.mark(state, sequence, false)?;
    }
    follower.position = follower.position.max(progress.position);
    follower.sequence = follower.sequence.max(progress.sequence);
    state.put(key(agent, &cursor), &follower);
    Ok(AcknowledgeResponse {})
}

fn load(view: &impl View, agent: &Agent, cursor: &str) -> Result<Follower, Failure> {
    let found = view
        .record(&key(agent, cursor))?
        .or_else(|| (cursor == DEFAULT_CURSOR).then(Follower::default));
    found.ok_or_else(|| {
        refusal(
            Code::NotFound,
            format!("the agent has no cursor {cursor:?}; say first what it follows"),
        )
    })
}

fn check_history(progress: Progress, history_id: u64) -> Result<(), Failure> {
    let message = "the progress is from another cluster or application, or from before this one was rebuilt; wait again";
    if progress.history_id == history_id {
        Ok(())
    } else {
        Err(refusal(Code::HistoryChanged, message))
    }
}

fn key(agent: &Agent, cursor: &str) -> Key {
    keys::follower(agent.application.id, NameDigest::of(agent.name), cursor)
}
