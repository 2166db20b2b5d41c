//! Finding one's place, and waiting for news.

use blackboard_client::{Code, EntryKind, Interest, News, Only, Result};
use blackboard_proto::{BriefRequest, Filter, Progress, WaitRequest};
use blackboard_reports::{cases::InCase, coordination::briefed};
use itertools::Itertools;

use super::{
    Call, Nothing, Tool, always,
    mail::{fitting_mail, with_mail},
};
use crate::{
    answer::{Answer, RESULT_BYTES, fitting_entries},
    arguments::arguments,
};

/// News says what happened. A model reads the whole of what matters to it.
const NEWS_BYTES: usize = 3000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads(
            "brief",
            always,
            brief,
            "Who you are, the tasks you hold, your plan, unread mail, top findings and what changed.",
        ),
        Tool::writes(
            "wait",
            always,
            wait,
            "Return mail and others' writes since your cursor, or wait up to 45 s for some. Cases and filters that you give replace the earlier ones.",
        ),
    ]
}

arguments! {
    pub struct Wait {
        /// From the last wait, once you have dealt with its news
        cursor: Option<Progress>,
        timeout_seconds: Option<u64>,
        case_ids: Option<Vec<String>>,
        case_prefix: Option<String>,
        kinds: Option<Vec<EntryKind>>,
        path_prefix: Option<String>,
        topic: Option<String>,
        /// Those that become ready; task_claim can wait too
        ready_tasks: bool,
    }
}

async fn brief(call: Call, _: Nothing) -> Result<Answer> {
    let setting = &call.board.setting;
    let request = BriefRequest {
        case_id: setting.case_id().into(),
        cursor: setting.cursor(),
        ..Default::default()
    };
    Ok(Answer::of(briefed(call.board.holder.call(request).await?.text)))
}

async fn wait(call: Call, it: Wait) -> Result<Answer> {
    let (client, cursor) = (&call.board.client, call.board.setting.cursor());
    let follower = client.follower(&cursor);
    if let Some(progress) = it.cursor {
        follower.move_to(progress).await?;
    }
    let patience = call.patience(it.timeout_seconds.unwrap_or(u64::MAX));
    if let Some(interests) = it.interests(call.board.setting.case_id()) {
        follower.follow(interests).await?;
    }
    let request =
        WaitRequest { cursor, wait_ms: patience.as_millis() as u32, ..Default::default() };
    let news = match client.call(request.clone()).await {
        // An agent that may not read has had no cursor made for it.
        Err(error) if error.code() == Code::NotFound => {
            follower.follow([]).await?;
            client.call(request).await
        }
        news => news,
    };
    Ok(shown(news?))
}

/// The cursor stops before whatever does not fit.
fn shown(News { mut entries, mut mail, progress, mut more }: News) -> Answer {
    let mut progress = progress.unwrap_or_default();
    if let Some(first) = mail.split_off(fitting_mail(&mail, RESULT_BYTES / 2)).first() {
        (progress.sequence, more) = (first.sequence() - 1, true);
    }
    if let Some(first) =
        entries.split_off(fitting_entries(&entries, NEWS_BYTES, RESULT_BYTES / 2)).first()
    {
        (progress.position, more) = (first.position - 1, true);
    }
    let entries = entries.into_iter().map(InCase::exported).collect_vec();
    with_mail(Answer::of_content(()).with("entries", entries).cutting("entries", NEWS_BYTES), mail)
        .with("cursor", progress.to_string())
        .with("next", "Give this cursor to the next wait, or the same news comes again.")
        .leaving_out(more.then(|| "There may be more news already.".into()))
        .saying_what_is_followed()
}

impl Wait {
    /// Each filter applies to each case. There are none if the call names neither.
    fn interests(self, default_case: &str) -> Option<Vec<Interest>> {
        let only = [
            self.path_prefix.map(Only::PathPrefix),
            self.topic.map(Only::Topic),
            self.ready_tasks.then_some(Only::ReadyTasks(true)),
        ];
        let filters = Filter::each(self.kinds.unwrap_or_default(), only.into_iter().flatten());
        let cases = self.case_ids.into_iter().flatten().map(Interest::case);
        let mut scopes = cases.chain(self.case_prefix.map(Interest::prefix)).collect_vec();
        if scopes.is_empty() {
            filters.first()?;
            scopes.push(Interest::case(default_case));
        }
        Some(Interest::each(scopes, &filters))
    }
}
