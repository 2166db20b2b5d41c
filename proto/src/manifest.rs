//! What makes a manifest well formed, and two of them the same.

use std::collections::BTreeSet;

use prost::Message;

use crate::{
    Code, DEFAULT_APPLICATION, Error, Grants, Limits, Manifest, Member,
    check::{id, lifetime, require},
    limits,
};

impl Manifest {
    /// Puts every list in order and drops what is said twice, so that manifests which mean the same
    /// are equal.
    pub fn normalized(mut self) -> Self {
        self.limits.get_or_insert_default();
        self.members.sort_by(|a, b| a.name.cmp(&b.name));
        for member in &mut self.members {
            let Member { grants, capabilities, reading_tools, sends_to, accept_from, .. } = member;
            let prefixes = &mut grants.get_or_insert_default().case_prefixes;
            prefixes.sort();
            prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
            for list in [capabilities, reading_tools, sends_to, accept_from] {
                list.sort();
                list.dedup();
            }
        }
        self
    }

    /// Checks that an application of this name may be deployed.
    pub fn check_name(application: &str) -> Result<(), Error> {
        let message = "the name \"default\" is kept for the open application; choose another";
        require(application != DEFAULT_APPLICATION, message)
    }

    /// Checks the manifest's form, and that each name in it stands for one of its members.
    pub fn check(&self) -> Result<(), Error> {
        let lists = self.members.iter().flat_map(Member::lists);
        at_most("agents and people", self.members.len(), limits::MEMBERS)?;
        at_most("names in its lists", lists.map(|it| it.1.len()).sum(), limits::MANIFEST_NAMES)?;
        at_most("bytes", self.encoded_len(), limits::MANIFEST_BYTES)?;
        self.limits.unwrap_or_default().check()?;
        let mut names = BTreeSet::new();
        for member in &self.members {
            id("a member's name", &member.name)?;
            require(names.insert(&member.name), &format!("{:?} is named twice", member.name))?;
            let prefixes = member.grants.as_ref().map_or(0, |it| it.case_prefixes.len());
            at_most("case prefixes for one agent", prefixes, limits::CASE_PREFIXES)?;
            for (list, items) in member.lists() {
                items.iter().try_for_each(|item| id(list, item))?;
            }
        }
        let descriptions = self.members.iter().map(|it| &it.description).chain([&self.description]);
        let longest = descriptions.map(String::len).max().unwrap_or(0);
        at_most("bytes in one description", longest, limits::DESCRIPTION_BYTES)?;
        let mut others =
            self.members.iter().flat_map(|it| it.sends_to.iter().chain(&it.accept_from));
        match others.find(|name| !names.contains(name)) {
            Some(name) => require(false, &format!("an edge names {name:?}, who is no member")),
            None => Ok(()),
        }
    }
}

impl Member {
    /// Whether it takes messages from `sender`, given an edge.
    pub fn accepts(&self, sender: &str) -> bool {
        self.person || self.accept_from.iter().any(|it| it == sender)
    }

    /// Each of the member's lists, under the name that an application's files give it.
    pub fn lists(&self) -> [(&'static str, &[String]); 5] {
        [
            ("cases", self.grants.as_ref().map_or(&[], |it| &it.case_prefixes)),
            ("capabilities", &self.capabilities),
            ("reading tools", &self.reading_tools),
            ("messaging to", &self.sends_to),
            ("accept_from", &self.accept_from),
        ]
    }
}

impl Grants {
    /// Every grant, for every case.
    pub fn all() -> Self {
        Self {
            read: true,
            publish: true,
            artifacts: true,
            manage: true,
            tasks: true,
            work: true,
            sign_off: true,
            plans: true,
            findings: true,
            case_prefixes: Vec::new(),
        }
    }

    /// Each grant, under the name that an application's files give it.
    pub fn named(&self) -> [(&'static str, bool); 9] {
        let &Self {
            read,
            publish,
            artifacts,
            manage,
            tasks,
            work,
            sign_off,
            plans,
            findings,
            case_prefixes: _,
        } = self;
        [
            ("read", read),
            ("publish", publish),
            ("artifacts", artifacts),
            ("manage", manage),
            ("tasks", tasks),
            ("work", work),
            ("sign_off", sign_off),
            ("plans", plans),
            ("findings", findings),
        ]
    }

    /// Whether they allow forking and merging, which read one case and write another.
    pub fn forks(&self) -> bool {
        self.read && (self.publish || self.artifacts || self.manage || self.findings)
    }

    /// What the IDs of the cases under `prefix` that they reach start with. None holds another.
    pub fn within<'a>(&'a self, prefix: &'a str) -> Vec<&'a str> {
        let narrower =
            self.case_prefixes.iter().map(String::as_str).filter(|it| it.starts_with(prefix));
        if self.cover(prefix) { vec![prefix] } else { narrower.collect() }
    }

    /// Whether the grants reach this case.
    pub fn cover(&self, case_id: &str) -> bool {
        let prefixes = &self.case_prefixes;
        prefixes.is_empty() || prefixes.iter().any(|prefix| case_id.starts_with(prefix))
    }
}

impl Limits {
    /// Checks that each limit is within what an application may set.
    pub fn check(&self) -> Result<(), Error> {
        let within =
            |value: Option<u32>, most| value.is_none_or(|v| (1..=most).contains(&(v as usize)));
        require(
            within(self.page_entries, limits::PAGE_ENTRIES),
            "page_entries must be 1 to 1,000",
        )?;
        require(
            within(self.observation_bytes, limits::OBSERVATION_BYTES),
            "an observation's size must be 1 byte to 1 MiB",
        )?;
        require(
            within(self.artifact_bytes, limits::ARTIFACT_BYTES),
            "an artifact's size must be 1 byte to 1 MiB",
        )?;
        lifetime("a case's lifetime", self.case_lifetime_ms())?;
        lifetime("the delay before erasure", self.erase_expired_after_ms())
    }
}

fn at_most(what: &str, count: usize, most: usize) -> Result<(), Error> {
    if count > most {
        let message = format!("the application has {count} {what}, over the {most} allowed");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}
