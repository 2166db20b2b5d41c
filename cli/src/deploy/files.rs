//! From an application's folder to its manifest.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use blackboard_client::{Error, Grants, Limits, Manifest, Member, Result, proto::limits::ID_BYTES};
use serde_saphyr::Spanned;

use super::{
    layout::{AgentFile, ApplicationFile, ApplicationKeys, Edge, Text},
    yaml::{NameOr, Source},
};
use crate::units;

/// The application's name, and its manifest in normal form.
pub fn read(folder: &Path) -> Result<(String, Manifest)> {
    let (source, file) = Source::read::<ApplicationFile>(&folder.join("application.yaml"))?;
    let (name, people) =
        (source.name(&file.name, &file.name.value)?, file.people.unwrap_or_default());
    Manifest::check_name(&name).map_err(|error| source.error(&file.name, error.message))?;
    let mut names = Names::default();
    file.agents.iter().try_for_each(|it| names.add(&source, it, &it.value))?;
    people.iter().try_for_each(|it| names.add(&source, it, &it.value.0.name))?;

    let mut members = BTreeMap::new();
    for name in &file.agents {
        members.insert(name.value.clone(), agent(folder, &source, name, &names)?);
    }
    for Spanned { value: NameOr(person), .. } in people {
        let member = Member {
            name: person.name,
            description: person.description.unwrap_or_default(),
            person: true,
            grants: Some(Grants { read: true, sign_off: true, ..Grants::default() }),
            ..Member::default()
        };
        members.insert(member.name.clone(), member);
    }
    for Edge { from, to } in file.messaging.unwrap_or_default() {
        let (from, to) = (names.find(&source, &from)?, names.find(&source, &to)?);
        members.entry(from).and_modify(|sender| sender.sends_to.push(to));
    }
    let manifest = Manifest {
        description: file.description.unwrap_or_default(),
        limits: Some(limits(&source, file.blackboard.unwrap_or_default())?),
        members: members.into_values().collect(),
    };
    let in_folder =
        |error: Error| Error::new(error.code(), format!("{}: {}", folder.display(), error.message));
    manifest.check().map_err(in_folder)?;
    Ok((name, manifest.normalized()))
}

fn agent(folder: &Path, listing: &Source, name: &Text, names: &Names) -> Result<Member> {
    if name.value.contains(['/', '\\']) || [".", ".."].contains(&&*name.value) {
        return Err(listing.error(name, format!("{:?} cannot be the name of a folder", name.value)));
    }
    let path = folder.join(&name.value).join("agent.yaml");
    if !path.exists() {
        let message = format!("the agent {:?} has no file {}", name.value, path.display());
        return Err(listing.error(name, message));
    }
    let (source, file) = Source::read::<AgentFile>(&path)?;
    if let Some(other) = file.name.filter(|it| it.value != name.value) {
        let message = format!("the name is {:?}, but the folder is {:?}", other.value, name.value);
        return Err(source.error(&other, message));
    }
    let mut tools = BTreeMap::new();
    for item in file.tools.unwrap_or_default() {
        let NameOr(tool) = &item.value;
        // The runtime may have kinds of tools that need no name.
        if tool.name.is_empty() && !tool.reads {
            continue;
        }
        if tools.insert(source.name(&item, &tool.name)?, tool.reads) == Some(!tool.reads) {
            let message = format!("the tool {:?} is listed with `reads` and without", tool.name);
            return Err(source.error(&item, message));
        }
    }
    let keys = file.blackboard.unwrap_or_default();
    let case_prefixes = keys.cases.map_or(Ok(Vec::new()), |it| prefixes(&source, it))?;
    Ok(Member {
        name: name.value.clone(),
        description: file.description.unwrap_or_default(),
        grants: Some(Grants {
            read: keys.read,
            publish: keys.publish,
            artifacts: keys.artifacts,
            manage: keys.manage,
            tasks: keys.tasks,
            work: keys.work,
            sign_off: keys.sign_off,
            plans: keys.plans,
            findings: keys.findings,
            case_prefixes,
        }),
        capabilities: keys
            .capabilities
            .iter()
            .map(|it| source.name(it, &it.value))
            .collect::<Result<_>>()?,
        reading_tools: tools
            .into_iter()
            .filter_map(|(name, reads)| reads.then_some(name))
            .collect(),
        accept_from: file
            .accept_from
            .iter()
            .flatten()
            .map(|it| names.find(&source, it))
            .collect::<Result<_>>()?,
        ..Member::default()
    })
}

fn prefixes(source: &Source, cases: Spanned<Vec<Text>>) -> Result<Vec<String>> {
    if cases.value.is_empty() {
        return Err(
            source.error(&cases, "`cases` is empty; list prefixes, or leave it out for every case")
        );
    }
    let prefix = |it: &Text| match it.value.ends_with('*') {
        true => {
            Err(source.error(it, format!("{:?} is a prefix, not a pattern; drop the *", it.value)))
        }
        false => source.name(it, &it.value),
    };
    cases.value.iter().map(prefix).collect()
}

fn limits(source: &Source, keys: ApplicationKeys) -> Result<Limits> {
    let mut limits = Limits {
        require_capture: keys.require_capture,
        search_by_meaning: keys.search_by_meaning,
        ..Limits::default()
    };
    if let Some(count) = keys.page_entries {
        limits.page_entries = Some(count.value);
        limits.check().map_err(|error| source.error(&count, error.message))?;
    }
    type Set = fn(&mut Limits, &str) -> std::result::Result<(), &'static str>;
    let settings: [(_, Set); _] = [
        (keys.case_observations, |it, text| {
            units::count(text).map(|n| it.case_observations = Some(n))
        }),
        (keys.observation_size, |it, text| {
            units::content_bytes(text).map(|n| it.observation_bytes = Some(n))
        }),
        (keys.artifact_size, |it, text| {
            units::content_bytes(text).map(|n| it.artifact_bytes = Some(n))
        }),
        (keys.case_lifetime, |it, text| {
            units::milliseconds(text).map(|n| it.case_lifetime_ms = Some(n))
        }),
        (keys.max_cases, |it, text| units::count(text).map(|n| it.max_cases = Some(n))),
        (keys.max_bytes, |it, text| units::bytes(text).map(|n| it.max_stored_bytes = Some(n))),
        (keys.erase_expired_after, |it, text| {
            units::erasure_delay(text).map(|n| it.erase_expired_after_ms = Some(n))
        }),
    ];
    for (text, set) in settings.into_iter().filter_map(|(text, set)| Some((text?, set))) {
        let unfit =
            |advice| source.error(&text, format!("{:?} does not fit; {advice}", text.value));
        set(&mut limits, &text.value).map_err(unfit)?;
        limits.check().map_err(|error| source.error(&text, error.message))?;
    }
    Ok(limits)
}

impl Source {
    fn name<T>(&self, at: &Spanned<T>, name: &str) -> Result<String> {
        match name.len() {
            1..=ID_BYTES => Ok(name.into()),
            _ => Err(self.error(at, format!("a name or a prefix is 1 to {ID_BYTES} bytes long"))),
        }
    }
}

/// The agents and the people.
#[derive(Default)]
struct Names(BTreeSet<String>);

impl Names {
    fn add<T>(&mut self, source: &Source, at: &Spanned<T>, name: &str) -> Result<()> {
        match self.0.insert(source.name(at, name)?) {
            true => Ok(()),
            false => Err(source.error(at, format!("{name:?} is named twice"))),
        }
    }

    fn find(&self, source: &Source, name: &Text) -> Result<String> {
        let nobody = || format!("{:?} is not among the application's agents or people", name.value);
        self.0.get(&name.value).cloned().ok_or_else(|| source.error(name, nobody()))
    }
}
