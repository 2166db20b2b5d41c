//! How scripts spell tasks, plans, findings, messages and cursors, and how their answers look.
//!
//! Options are words such as `after=1,2`. In a text, `_` is a space, and `-` alone is nothing.

use blackboard_proto::{change::Intent, filter::Only, list_findings_request::Scope, *};
use itertools::Itertools;

use crate::describe::{entries, time};

struct Words<'a>(&'a [&'a str]);

impl Words<'_> {
    fn text(&self, index: usize) -> String {
        self.0
            .get(index)
            .filter(|it| **it != "-" && !it.contains('='))
            .map_or(String::new(), |it| it.replace('_', " "))
    }

    fn number(&self, index: usize) -> u64 {
        self.text(index).parse().unwrap_or(0)
    }

    fn list(&self, key: &str) -> Vec<String> {
        let values = self.0.iter().filter_map(|it| it.strip_prefix(key)?.strip_prefix('='));
        values.flat_map(|it| it.split(',')).map(String::from).collect()
    }

    fn one(&self, key: &str) -> String {
        self.list(key).concat()
    }

    fn numbers(&self, key: &str) -> Vec<u64> {
        self.list(key).iter().map(|it| it.parse().unwrap()).collect()
    }

    fn values<W: Word + Into<i32>>(&self, key: &str) -> Vec<i32> {
        self.list(key).iter().map(|it| W::from_word(it).unwrap().into()).collect()
    }

    fn ms(&self, key: &str) -> u64 {
        humantime::parse_duration(&self.one(key)).map_or(0, |it| it.as_millis() as u64)
    }

    fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }
}

pub fn change(words: &[&str]) -> Change {
    let it = Words(words);
    let message = |kind: MessageKind| NewMessage {
        kind: kind.into(),
        parent_id: it.one("under").parse().unwrap_or(0),
        ..NewMessage::note(it.text(1), it.text(2))
    };
    match words[0] {
        "task" => NewTask {
            title: it.text(1),
            r#type: it.one("type"),
            priority: it.one("p").parse().ok(),
            depends_on: it.numbers("after"),
            capability: it.one("needs"),
            max_attempts: it.one("tries").parse().ok(),
            requires: it.list("requires"),
            needs_sign_off: it.has("signed"),
            ..NewTask::default()
        }
        .into(),
        "claim" => {
            let (task_id, claimant, lease_ms, capabilities) =
                (it.number(1), format!("process{}", it.one("by")), it.ms("lease"), it.list("can"));
            Intent::ClaimTask(ClaimTask { task_id, claimant, lease_ms, capabilities, wait_ms: 0 })
                .into()
        }
        "do" => UpdateTask {
            depends_on: it.numbers("after"),
            finding_ids: it.numbers("findings"),
            artifact_versions: it.numbers("versions"),
            ..UpdateTask::new(it.number(2), TaskAction::from_word(words[1]).unwrap(), it.text(3))
        }
        .into(),
        "plan" => {
            let step = |step: &String| {
                let mut parts = step.split('+').map(String::from);
                NewStep { title: parts.next().unwrap(), requires: parts.collect() }
            };
            let tasks = it.list("steps").iter().map(step).collect();
            Intent::SetPlan(SetPlan {
                name: it.one("name"),
                reasoning: it.text(1),
                tasks,
                ordered: it.has("ordered"),
            })
            .into()
        }
        "done" => Intent::MarkDone(MarkDone {
            name: it.one("name"),
            task_index: it.number(1) as u32,
            result_summary: it.text(2),
        })
        .into(),
        "finding" => NewFinding {
            topic: it.text(1),
            title: "title".into(),
            confidence: it.one("confidence").parse().ok(),
            severity: it.values::<Severity>("severity").pop().unwrap_or(0),
            lifetime_ms: it.ms("lifetime"),
            references: it.list("cites").iter().map(|it| it.parse().unwrap()).collect(),
            draft: it.has("draft"),
            ..NewFinding::default()
        }
        .into(),
        "move" => MoveFinding {
            finding_id: it.number(1),
            state: FindingState::from_word(words[2]).unwrap().into(),
            reason: it.text(3),
        }
        .into(),
        "tell" => message(MessageKind::Note).into(),
        "ask" => message(MessageKind::Ask).into(),
        "reply" => NewMessage::reply(it.number(1), it.text(2)).into(),
        _ => panic!("{words:?} is no change"),
    }
}

/// `TASK.REVISION.CASE`, in the history of the last claim or wait.
pub fn claim(text: &str, history_id: u64) -> Claim {
    let (task_id, revision, case_id) = text.splitn(3, '.').collect_tuple().unwrap();
    Claim {
        case_id: case_id.into(),
        task_id: task_id.parse().unwrap(),
        revision: revision.parse().unwrap(),
        history_id,
    }
}

/// `last` is the progress of the last wait, or holds just the history of the last claim.
pub fn call(line: &str, last: Progress) -> Operation {
    let words = line.split(' ').collect_vec();
    let (it, conversation) = (Words(&words), None);
    let (case_id, cursor) = (it.text(1), it.text(1));
    match words[0] {
        "agents" => ListAgentsRequest {}.into(),
        "task" => GetTaskRequest { case_id, task_id: it.number(2), conversation }.into(),
        "tasks" => {
            let query = TaskQuery {
                states: it.values::<TaskState>("state"),
                r#type: it.one("type"),
                holder: it.one("holder"),
            };
            ListTasksRequest { case_id, query: Some(query.into()), ..Default::default() }.into()
        }
        "renew" => RenewClaimRequest { claim: Some(claim(words[1], last.history_id)) }.into(),
        "take" => {
            let [operation_id, tenant, application] = [line, "", "default"].map(String::from);
            ReleaseClaimRequest {
                operation_id,
                tenant,
                application,
                case_id,
                task_id: it.number(2),
            }
            .into()
        }
        "plan" => GetPlanRequest { case_id, name: it.one("name"), conversation }.into(),
        "findings" => {
            let query = FindingQuery {
                topic: it.one("topic"),
                author: it.one("author"),
                severities: it.values::<Severity>("severity"),
                states: it.values::<FindingState>("state"),
                with_expired: it.has("expired"),
            };
            let scope = Some(
                case_id
                    .strip_suffix('*')
                    .map_or(Scope::CaseId(case_id.clone()), |it| Scope::CasePrefix(it.into())),
            );
            let at = it.numbers("at").pop().map(Moment::from);
            ListFindingsRequest { scope, query: Some(query.into()), at, ..Default::default() }
                .into()
        }
        "message" => {
            GetMessageRequest { case_id, message_id: it.number(2), ..Default::default() }.into()
        }
        "inbox" => ReadInboxRequest { all: it.has("all"), ..Default::default() }.into(),
        "mark" => MarkMailRequest { sequences: vec![it.number(1)], read: it.has("read") }.into(),
        "follow" => {
            let interests =
                words[2..].iter().filter(|it| **it != "forget").map(|it| interest(it)).collect();
            FollowRequest { cursor, interests, forget: it.has("forget"), conversation }.into()
        }
        "brief" => BriefRequest { case_id, cursor: it.one("cursor"), ..Default::default() }.into(),
        "check_in" => CheckInRequest { cursor, conversation }.into(),
        "wait" => WaitRequest { cursor, ..Default::default() }.into(),
        "acknowledge" => {
            let position = it.numbers("position").pop().unwrap_or(last.position);
            AcknowledgeRequest { cursor, progress: Some(Progress { position, ..last }) }.into()
        }
        _ => panic!("{line:?} is no call"),
    }
}

/// A case or `PREFIX*`, and then perhaps `:ready`, `:topic=T`, `:path=P` or `:KIND`.
fn interest(text: &str) -> Interest {
    let (scope, only) = text.split_once(':').unwrap_or((text, ""));
    let scope = scope.strip_suffix('*').map_or(Interest::case(scope), Interest::prefix);
    match only.split_once('=').unwrap_or((only, "")) {
        ("", _) => scope,
        ("ready", _) => scope.only(Only::ReadyTasks(true)),
        ("topic", topic) => scope.only(Only::Topic(topic.into())),
        ("path", path) => scope.only(Only::Path(path.into())),
        (kind, _) => scope.of_kinds(EntryKind::from_word(kind)),
    }
}

pub fn describe(answer: &Answer) -> Option<Vec<String>> {
    let lines: Vec<_> = match answer {
        Answer::Write(WriteResponse { claim: Some(it), task: Some(held), .. }) => {
            [vec![format!("claim {}.{}.{}", it.task_id, it.revision, it.case_id)], task(held)]
                .concat()
        }
        Answer::GetTask(it) => task(it.task.as_ref()?),
        Answer::ListTasks(it) => it.tasks.iter().map(|it| task(it).remove(0)).collect(),
        Answer::RenewClaim(it) => vec![format!("renewed until {}", time(it.expires_at_ms))],
        Answer::ListAgents(it) => it
            .agents
            .iter()
            .map(|it| format!("{} holds {} {:?}", it.name, it.claims, it.capabilities))
            .collect(),
        Answer::GetPlan(it) => {
            let steps = it.tasks.iter().map(|it| {
                format!(
                    "  {} {}: {}",
                    it.task_id,
                    it.title,
                    it.result_summary.as_deref().unwrap_or("open")
                )
            });
            [format!("{}; next {:?}", it.reasoning, it.next_index)]
                .into_iter()
                .chain(steps)
                .collect()
        }
        Answer::ListFindings(it) => it.findings.iter().flat_map(finding).collect(),
        Answer::GetMessage(it) => mail(it.mail.as_ref()?),
        Answer::ReadInbox(it) => it.mail.iter().flat_map(mail).collect(),
        Answer::Brief(it) => briefing(it.briefing.as_ref()?),
        Answer::CheckIn(it) => {
            let head = format!("{} unread, cursor unset: {}", it.unread_mail, it.cursor_is_unset);
            [head].into_iter().chain(it.held.iter().map(held)).collect()
        }
        Answer::Wait(it) => entries(&it.entries)
            .into_iter()
            .chain(it.mail.iter().flat_map(mail))
            .chain(it.more.then(|| "more".into()))
            .collect(),
        _ => return None,
    };
    Some(if lines.is_empty() { vec!["nothing".into()] } else { lines })
}

fn briefing(it: &Briefing) -> Vec<String> {
    let revision = it.case.as_ref().map(|it| it.revision);
    let head = format!("case at {revision:?}, plan {:?}", it.plan.as_ref().map(|it| &it.reasoning));
    ([head].into_iter().chain(it.held.iter().map(held)))
        .chain(it.mail.iter().flat_map(mail))
        .chain(it.findings.iter().flat_map(finding))
        .chain(entries(&it.changes))
        .collect()
}

fn held(it: &Held) -> String {
    let Claim { task_id, revision, case_id, .. } = it.claim.clone().unwrap();
    format!("holds {task_id}.{revision}.{case_id} in {:?}", it.conversation_id)
}

fn task(it: &Task) -> Vec<String> {
    let lease = it.lease_expires_at_ms.map(|ms| format!(" until {}", time(ms))).unwrap_or_default();
    let (title, why) = (
        &it.terms.as_ref().unwrap().title,
        if it.not_ready.is_empty() { "ready" } else { &it.not_ready },
    );
    let head = format!(
        "task {} {title}: {}, attempt {}; {why}{lease}",
        it.task_id,
        it.state().word(),
        it.attempts
    );
    let notes = it
        .notes
        .iter()
        .map(|it| format!("  #{} {} {}: {}", it.revision, it.author, it.action().word(), it.text));
    let result = it.result.iter().map(|it| {
        format!(
            "  result {}, findings {:?}, versions {:?}",
            it.text, it.finding_ids, it.artifact_versions
        )
    });
    [head].into_iter().chain(notes).chain(result).collect()
}

fn finding(found: &Finding) -> Vec<String> {
    let it = found.finding.as_ref().unwrap();
    let head = format!(
        "{} {} by {}: {} {} {}",
        found.case_id,
        found.finding_id,
        found.author,
        it.topic,
        it.severity().word(),
        found.state().word()
    );
    [
        vec![[head].into_iter().chain(it.references.iter().map(ToString::to_string)).join(" ")],
        entries(&found.moves),
    ]
    .concat()
}

fn mail(it: &Mail) -> Vec<String> {
    let times = [("delivered", it.delivered_at_ms), ("read", it.read_at_ms)];
    let times = times
        .into_iter()
        .filter_map(|(word, ms)| Some(format!(", {word} at {}", time(ms?))))
        .join("");
    let sent = entries(it.entry.as_slice()).concat();
    [vec![format!("mail {}:{sent}{times}", it.sequence())], entries(it.reply.as_slice())].concat()
}
