//! What a deployment changes, a line for each thing.

use blackboard_client::{Manifest, Member};
use itertools::{EitherOrBoth, Itertools};

use crate::reports::application::{grants, limit_settings, summary, title};

/// Both manifests are normalized.
pub fn between(old: &Manifest, new: &Manifest) -> Vec<String> {
    let mut lines = Vec::new();
    if old.description != new.description && !old.members.is_empty() {
        lines.push("~ description".into());
    }
    let [old_limits, new_limits] =
        [old, new].map(|it| limit_settings(it.limits.unwrap_or_default()));
    for ((key, old), (_, new)) in old_limits.into_iter().zip(new_limits).filter(|(a, b)| a != b) {
        let [old, new] = [old, new].map(|it| it.unwrap_or("default".into()));
        lines.push(format!("~ {key}: {old} -> {new}"));
    }
    let [old_delay, new_delay] =
        [old, new].map(|it| it.limits.unwrap_or_default().erase_expired_after_ms());
    if new_delay > 0 && (old_delay == 0 || new_delay < old_delay) {
        lines.push("! this also erases the cases that have been expired for that long".into());
    }
    let identity = |it: &Member| (it.name.clone(), it.person);
    for pair in old.members.iter().merge_join_by(&new.members, |a, b| identity(a).cmp(&identity(b)))
    {
        match pair {
            EitherOrBoth::Left(gone) => lines.push(format!("- {}, and its tokens", title(gone))),
            EitherOrBoth::Right(added) => lines.push(format!("+ {}", summary(added))),
            EitherOrBoth::Both(old, new) if old != new => {
                lines.push(format!("~ {}: {}", title(new), within(old, new).join("; ")));
            }
            EitherOrBoth::Both(..) => {}
        }
    }
    lines
}

fn within(old: &Member, new: &Member) -> Vec<String> {
    let mut parts =
        Vec::from_iter((old.description != new.description).then(|| "description".into()));
    parts.extend(edits("grants", &grants(old), &grants(new)));
    for ((name, old), (_, new)) in old.lists().into_iter().zip(new.lists()) {
        // Unlike any other list, this one gives the most when it is empty.
        match (name, old.is_empty(), new.is_empty()) {
            ("cases", false, true) => parts.push("no longer confined to case prefixes".into()),
            ("cases", true, false) => parts.push(format!("confined to cases {}", new.join(", "))),
            _ => parts.extend(edits(name, old, new)),
        }
    }
    parts
}

fn edits<T: PartialEq + std::fmt::Display>(name: &str, old: &[T], new: &[T]) -> Option<String> {
    let removed = old.iter().filter(|it| !new.contains(it)).map(|it| format!("-{it}"));
    let added = new.iter().filter(|it| !old.contains(it)).map(|it| format!("+{it}"));
    (old != new).then(|| format!("{name} {}", removed.chain(added).join(" ")))
}
