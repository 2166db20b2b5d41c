//! A briefing as text for a model's prompt, within a budget.
//!
//! Whatever an agent wrote stands in quotes on one line, so it cannot pass for the briefing's own words.

use blackboard_proto::{
    BriefRequest, Briefing, Entry, Finding, GetPlanResponse, Grants, Held, Mail, Word,
    limits::DEFAULT_BRIEFING_BYTES,
};
use itertools::Itertools;

use crate::{UNTRUSTED, entries::Shown};

/// For the headings and the last line.
const FRAME_BYTES: usize = 430;

struct Section {
    heading: &'static str,
    /// What the last line calls its items.
    items: &'static str,
    /// The most needed come first. Each has its place in the text.
    lines: Vec<(usize, String)>,
    shown: usize,
    unlisted: u64,
    has_more: bool,
}

/// Cuts each text to this many bytes.
#[derive(Clone, Copy)]
struct Quoter(usize);

pub fn text(briefing: &Briefing, request: &BriefRequest) -> String {
    let budget =
        Some(request.max_bytes).filter(|&it| it > 0).unwrap_or(DEFAULT_BRIEFING_BYTES) as usize;
    let quoter = Quoter(budget / 32);
    let mut lines = quoter.opening(briefing, &request.case_id);
    let mut sections =
        quoter.sections(briefing, request.conversation.as_ref().map_or("", |it| &it.id));
    let mut room =
        budget.saturating_sub(FRAME_BYTES + lines.iter().map(|it| it.len() + 1).sum::<usize>());
    // They take turns, so that a long list starves no other.
    while sections.iter_mut().filter_map(|it| it.show_next(&mut room)).count() > 0 {}
    for Section { heading, lines: all, shown, .. } in sections.iter().filter(|it| it.shown > 0) {
        lines.push(format!("{heading}:"));
        lines.extend(all[..*shown].iter().sorted().map(|it| it.1.clone()));
    }
    let left_out = sections.iter().filter_map(Section::left_out).join(", ");
    lines.push(match &*left_out {
        "" => "Left out: nothing.".into(),
        some => format!("Left out: {some}. The lists, the plan and the inbox have them."),
    });
    lines.join("\n")
}

impl Section {
    fn new(
        heading: &'static str,
        items: &'static str,
        lines: impl Iterator<Item = String>,
    ) -> Self {
        Self {
            heading,
            items,
            lines: lines.enumerate().collect(),
            shown: 0,
            unlisted: 0,
            has_more: false,
        }
    }

    fn show_next(&mut self, room: &mut usize) -> Option<()> {
        *room = room.checked_sub(self.lines.get(self.shown)?.1.len() + 1)?;
        self.shown += 1;
        Some(())
    }

    fn left_out(&self) -> Option<String> {
        match ((self.lines.len() - self.shown) as u64 + self.unlisted, self.has_more) {
            (0, false) => None,
            (0, true) => Some(format!("any further {}", self.items)),
            (count, has_more) => {
                Some(format!("{count}{} {}", if has_more { "+" } else { "" }, self.items))
            }
        }
    }
}

impl Quoter {
    fn opening(self, briefing: &Briefing, case_id: &str) -> Vec<String> {
        let identity = briefing.identity.clone().unwrap_or_default();
        let (member, token) =
            (identity.member.unwrap_or_default(), identity.token.unwrap_or_default());
        let grants = member.grants.unwrap_or_default();
        let granted =
            Grants::named(&grants).into_iter().filter(|it| it.1).map(|it| it.0).join(", ");
        let case = briefing.case.clone().unwrap_or_default();
        let standing = match &briefing.case {
            Some(case) => format!(", at revision {}", case.revision),
            None if !grants.cover(case_id) => ", which is not open to you; name another".into(),
            None => String::new(),
        };
        let detail =
            |name, text: &str| (!text.is_empty()).then(|| format!("{name}: {}", self.quote(text)));
        let lines = [
            Some(format!(
                "You are {} in the application {}.",
                self.quote(&member.name),
                self.quote(&token.application)
            )),
            detail("Role", &member.description),
            Some(format!("Grants: {}", if granted.is_empty() { "none" } else { &granted })),
            detail("Capabilities", &member.capabilities.join(", ")),
            detail("Only cases under", &grants.case_prefixes.join(", ")),
            Some(UNTRUSTED.into()),
            Some(format!("Your case: {}{}", self.quote(case_id), standing)),
            detail("Goal", &case.opening.unwrap_or_default().goal),
            detail("Status", &case.status),
        ];
        lines.into_iter().flatten().collect()
    }

    fn sections(self, briefing: &Briefing, conversation_id: &str) -> [Section; 6] {
        let left_out = briefing.left_out.unwrap_or_default();
        let held = briefing.held.iter().map(|it| self.held(it, conversation_id));
        let shared = briefing.shared_plans.iter().map(|it| format!("- {it:?}"));
        let mail = briefing.mail.iter().map(|it| self.mail(it));
        let findings = briefing.findings.iter().map(|it| self.finding(it));
        let is_listed =
            |entry: &Entry| briefing.findings.iter().any(|it| it.position == entry.position);
        let changes = briefing.changes.iter().filter(|it| !is_listed(it)).map(|it| self.change(it));
        [
            Section { unlisted: left_out.held, ..Section::new("Tasks you hold", "tasks", held) },
            self.plan(briefing.plan.as_ref()),
            Section {
                has_more: left_out.more_shared_plans,
                ..Section::new("Shared plans, for get_plan", "shared plans", shared)
            },
            Section { unlisted: left_out.mail, ..Section::new("Unread mail", "messages", mail) },
            Section {
                unlisted: left_out.findings,
                has_more: left_out.older_findings,
                ..Section::new("Open findings, most severe first", "findings", findings)
            },
            Section {
                unlisted: left_out.changes,
                has_more: left_out.older_changes,
                ..Section::new("What changed, newest first", "changes", changes)
            },
        ]
    }

    /// Another conversation's claim is another process's, so its token stays out.
    fn held(self, held: &Held, conversation_id: &str) -> String {
        let (claim, task) =
            (held.claim.clone().unwrap_or_default(), held.task.clone().unwrap_or_default());
        let whose = match held.conversation_id == conversation_id {
            true => format!("claim {:?}", claim.to_string()),
            false => "in another conversation of yours".into(),
        };
        let (state, title) =
            (task.state().word(), self.quote(&task.terms.unwrap_or_default().title));
        format!("- task {} in {:?}, {state}, {whose}: {title}", claim.task_id, claim.case_id)
    }

    /// The open steps are needed most, and then the latest results.
    fn plan(self, plan: Option<&GetPlanResponse>) -> Section {
        let steps = plan.iter().flat_map(|it| &it.tasks).enumerate().map(|(index, step)| {
            let title = self.quote(&step.title);
            match &step.result_summary {
                Some(summary) => format!("- [x] {index} {title}: {}", self.quote(summary)),
                None => format!("- [ ] {index} {title}"),
            }
        });
        let reasoning = plan.map(|it| format!("- reasoning: {}", self.quote(&it.reasoning)));
        let mut section =
            Section::new("Your plan", "lines of the plan", reasoning.into_iter().chain(steps));
        let next = plan.map_or(0, |it| 1 + it.next_index.map_or(it.tasks.len(), |it| it as usize));
        section.lines.sort_by_key(|&(place, _)| {
            (place != next, place != 0, place < next, place.abs_diff(next))
        });
        section
    }

    fn mail(self, mail: &Mail) -> String {
        let (entry, message) =
            (mail.entry.clone().unwrap_or_default(), mail.message().cloned().unwrap_or_default());
        let (from, text) = (crate::author(&entry.author), self.quote(&message.text));
        let place = format!("message {} in {:?}", entry.revision, entry.case_id);
        format!(
            "- sequence {}, {place}, {} from {from:?}: {text}",
            mail.sequence(),
            message.kind().word()
        )
    }

    fn finding(self, found: &Finding) -> String {
        let (it, Finding { finding_id, case_id, author, .. }) =
            (found.finding.clone().unwrap_or_default(), found);
        let (severity, topic, title) =
            (it.severity().word(), self.quote(&it.topic), self.quote(&it.title));
        format!(
            "- finding {finding_id} in {case_id:?}, {severity}, by {author:?} on {topic}: {title}"
        )
    }

    fn change(self, entry: &Entry) -> String {
        let shown = Shown::new(entry.clone());
        let (word, text) = shown.gist();
        let (Entry { revision, case_id, .. }, author) = (entry, crate::author(&entry.author));
        format!(
            "- revision {revision} of {case_id:?}, by {author:?}, {word}: {}",
            self.quote(&text)
        )
    }

    fn quote(self, text: &str) -> String {
        let mut bytes = 0;
        let is_over = |c: char| {
            bytes += c.escape_debug().map(char::len_utf8).sum::<usize>();
            bytes > self.0
        };
        match text.find(is_over) {
            Some(end) => format!("{:?}…", &text[..end]),
            None => format!("{text:?}"),
        }
    }
}
