//! How scripts spell changes, and the reads of artifacts.

use blackboard_proto::{change::Intent, *};

pub fn moment(text: &str) -> Moment {
    text.parse::<u64>().map_or_else(|_| text.into(), Moment::from)
}

/// Words between single spaces. A path takes `@new`, `@any` or `@VERSION`. In a text, `_` is a space,
/// `;` ends a line, and `x*9` repeats. Patches are joined by ` & `.
pub fn change(text: &str) -> Change {
    let words: Vec<_> = text.split(' ').collect();
    let (path, guard) = words.get(1).map_or(("", ""), |it| it.split_once('@').unwrap_or((it, "")));
    let expect = match guard {
        "new" => Expect::New,
        "any" | "" => Expect::Anything,
        version => Expect::Version(version.parse().unwrap()),
    };
    let value = |format, text| Value { format, content: spelt(text).into() };
    match words[..] {
        ["put", _, text] => Change::put(path, expect, value(Format::Text, text)),
        ["json", _, text] => Change::put(path, expect, value(Format::Json, text)),
        ["bytes", _, text] => Change::put(path, expect, value(Format::Bytes, text)),
        ["unguarded", _] => {
            Intent::Put(PutArtifact { path: path.into(), ..Default::default() }).into()
        }
        ["delete", _] => Change::delete(path, expect),
        ["patch", _, ref patches @ ..] => {
            Change::patch(path, expect, Vec::from_iter(patches.split(|it| *it == "&").map(patch)))
        }
        ["note", result] => Observation::new("tool", &(), &result).unwrap().into(),
        ["open", goal, ref lifetime @ ..] => {
            let lifetime = lifetime.first().map(|it| humantime::parse_duration(it).unwrap());
            let lifetime_ms = lifetime.map_or(0, |it| it.as_millis() as u64);
            Opening { goal: goal.into(), metadata_json: "{}".into(), lifetime_ms }.into()
        }
        ["status", status] => Change::status(status),
        ["checkpoint", name, ref revision @ ..] => {
            Change::checkpoint(name, revision.first().map(|it| it.parse().unwrap()))
        }
        ["fork", parent, ref at @ ..] => {
            Intent::Fork(Fork { parent_id: parent.into(), at: at.first().map(|it| moment(it)) })
                .into()
        }
        ["merge", fork, after, through, ref steps @ ..] => {
            let [after_revision, through_revision] = [after, through].map(|it| it.parse().unwrap());
            let steps = steps.iter().map(|it| step(it)).collect();
            let plan = Some(MergePlan { after_revision, through_revision, steps }.into());
            Intent::Merge(Merge { fork_id: fork.into(), plan, ..Merge::default() }).into()
        }
        _ => crate::coordination::change(&words),
    }
}

/// `REVISION`, or `REVISION@VERSION`, and after that `=TEXT` if it is combined or `!` if settled.
fn step(text: &str) -> MergeStep {
    let (text, settled) = text.strip_suffix('!').map_or((text, false), |it| (it, true));
    let (text, combined) =
        text.split_once('=').map_or((text, None), |it| (it.0, Some(spelt(it.1).into())));
    let (revision, version) = text.split_once('@').unwrap_or((text, "0"));
    let [revision, expected_version] = [revision, version].map(|it| it.parse().unwrap());
    MergeStep { revision, expected_version, combined, settled, path: String::new() }
}

fn patch(words: &[&str]) -> Patch {
    let text = |index: usize| spelt(words[index]);
    match words {
        [rest @ .., "all"] => patch(rest).all(),
        [rest @ .., last] if last.starts_with('#') => patch(rest).nth(last[1..].parse().unwrap()),
        ["replace", _, _] => Patch::replace(text(1), text(2)),
        ["before", _, _] => Patch::insert_before(text(1), text(2)),
        ["after", _, _] => Patch::insert_after(text(1), text(2)),
        ["delete", _] => Patch::delete(text(1)),
        ["append", _] => Patch::append(text(1)),
        ["prepend", _] => Patch::prepend(text(1)),
        _ => panic!("{words:?} is no patch"),
    }
}

fn spelt(word: &str) -> String {
    let (word, times) = word.split_once('*').map_or((word, 1), |it| (it.0, it.1.parse().unwrap()));
    word.replace('_', " ").replace(';', "\n").repeat(times)
}

pub fn query(case_id: &str, at: &Option<String>, words: &[String]) -> Operation {
    let (case_id, at, conversation) = (case_id.into(), at.as_deref().map(moment), None);
    let path = words.get(1).cloned().unwrap_or_default();
    let [offset, length] = [2, 3].map(|index| words.get(index).map(|it| it.parse().unwrap()));
    match &*words[0] {
        "get" => ReadArtifactRequest {
            case_id,
            path,
            at,
            offset: offset.unwrap_or(0),
            length,
            conversation,
        }
        .into(),
        "ls" => {
            ListArtifactsRequest { case_id, prefix: path, at, conversation, ..Default::default() }
                .into()
        }
        "history" => ListVersionsRequest { case_id, path, at, conversation }.into(),
        "describe" => GetCaseRequest { case_id, at, conversation }.into(),
        other => panic!("{other:?} is no query"),
    }
}

pub fn filtered(cursor: Cursor, only: Option<&str>) -> Cursor {
    let Some(only) = only else { return cursor };
    match (EntryKind::from_str_name(&format!("ENTRY_KIND_{only}")), only.strip_suffix('*')) {
        (Some(kind), _) => cursor.of_kinds([kind]),
        (None, Some(prefix)) => cursor.under_path(prefix),
        (None, None) => cursor.at_path(only),
    }
}
