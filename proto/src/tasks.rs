//! Ways to build the changes of tasks and plans, and what makes them well formed.

use std::{fmt, str::FromStr};

use crate::{
    Change, Claim, ClaimTask, Code, Error, MarkDone, NewStep, NewTask, SetPlan, TaskAction,
    TaskState, UpdateTask,
    change::Intent,
    check::{at_most, id, optional_id, require, size, text, title, wait},
    check_path, limits,
};

/// What a task may require its case to hold.
#[derive(Clone, Copy, Debug)]
pub enum Requirement<'a> {
    /// An observation of this tool.
    Observation(&'a str),
    /// A value at this path.
    Artifact(&'a str),
    /// A finding on this topic, beyond a draft.
    Finding(&'a str),
}

impl<'a> From<&'a str> for Requirement<'a> {
    fn from(name: &'a str) -> Self {
        match name.split_once(':') {
            Some(("artifact", path)) => Self::Artifact(path),
            Some(("finding", topic)) => Self::Finding(topic),
            Some(("observation", tool)) => Self::Observation(tool),
            _ => Self::Observation(name),
        }
    }
}

impl TaskState {
    /// Whether a task in this state has a holder.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Claimed | Self::Working | Self::Blocked)
    }
}

impl TaskAction {
    /// Whether it is for the task's holder, and so needs the claim.
    pub fn is_holders(self) -> bool {
        (Self::Start..=Self::Release).contains(&self)
    }
}

impl From<&str> for NewTask {
    fn from(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

impl From<&str> for NewStep {
    fn from(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

impl From<NewTask> for Change {
    fn from(task: NewTask) -> Self {
        Intent::CreateTask(task.into()).into()
    }
}

impl From<UpdateTask> for Change {
    fn from(update: UpdateTask) -> Self {
        Intent::UpdateTask(update).into()
    }
}

impl UpdateTask {
    /// An action, with its summary or note.
    pub fn new(task_id: u64, action: TaskAction, text: impl Into<String>) -> Self {
        Self { task_id, action: action.into(), text: text.into(), ..Self::default() }
    }

    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        use TaskAction::*;
        let action = self.action();
        require(
            (Start..=Depend).contains(&action) || action == Revoke,
            "the task's action is missing, or none to ask for",
        )?;
        match action {
            Complete => text("the summary", &self.text)?,
            Block | Note | Fail | Reject => text("the note", &self.text)?,
            _ => size("the note", self.text.len(), limits::NOTE_BYTES)?,
        }
        let results = self.finding_ids.len() + self.artifact_versions.len();
        require(
            results == 0 || action == Complete,
            "only a completion takes findings and artifacts",
        )?;
        require(
            self.depends_on.is_empty() != (action == Depend),
            "dependencies go with the action depend",
        )?;
        at_most(
            "findings, artifacts or dependencies",
            results + self.depends_on.len(),
            limits::LIST_ITEMS,
        )?;
        Ok(self.text.len())
    }
}

impl NewTask {
    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        title(&self.title)?;
        size("the description", self.description.len(), limits::TEXT_BYTES)?;
        optional_id("the type", &self.r#type)?;
        optional_id("the capability", &self.capability)?;
        require(self.priority() <= 4, "the priority must be from 0, which is critical, to 4")?;
        require(self.max_attempts != Some(0), "a task needs at least one attempt")?;
        at_most("dependencies", self.depends_on.len(), limits::LIST_ITEMS)?;
        Ok(requirements(&self.requires)? + self.title.len() + self.description.len())
    }
}

fn requirements(names: &[String]) -> Result<usize, Error> {
    at_most("required facts", names.len(), limits::REQUIREMENTS)?;
    for name in names {
        match name.as_str().into() {
            Requirement::Artifact(path) => check_path(path)?,
            Requirement::Observation(name) | Requirement::Finding(name) => {
                id("a required fact", name)?;
            }
        }
    }
    Ok(names.iter().map(String::len).sum())
}

impl ClaimTask {
    pub(crate) fn check(&self) -> Result<(), Error> {
        id("claimant", &self.claimant)?;
        let is_allowed = self.lease_ms == 0 || limits::LEASE_MS.contains(&self.lease_ms);
        require(is_allowed, "a lease lasts from a second to a week")?;
        at_most("capabilities", self.capabilities.len(), limits::LIST_ITEMS)?;
        self.capabilities.iter().try_for_each(|it| id("a capability", it))?;
        require(self.task_id == 0 || self.wait_ms == 0, "only a claim of the next task can wait")?;
        wait(self.wait_ms)
    }
}

impl SetPlan {
    /// Returns the bytes that it adds to its write.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        optional_id("the plan's name", &self.name)?;
        text("the reasoning", &self.reasoning)?;
        require(!self.tasks.is_empty(), "the plan has no tasks; give at least one")?;
        at_most("tasks in a plan", self.tasks.len(), limits::LIST_ITEMS)?;
        let step = |it: &NewStep| {
            title(&it.title).and_then(|()| Ok(it.title.len() + requirements(&it.requires)?))
        };
        self.tasks.iter().map(step).chain([Ok(self.reasoning.len())]).sum()
    }
}

impl MarkDone {
    pub(crate) fn check(&self) -> Result<(), Error> {
        optional_id("the plan's name", &self.name)
            .and_then(|()| text("the summary", &self.result_summary))
    }
}

/// The claim as one word, for a command line or a file.
impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case_id, task_id, revision, history_id } = self;
        write!(f, "{task_id}.{revision}.{history_id:016x}.{case_id}")
    }
}

impl FromStr for Claim {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let mut parts = text.splitn(4, '.');
            let (task_id, revision) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            let history_id = u64::from_str_radix(parts.next()?, 16).ok()?;
            Some(Self { task_id, revision, history_id, case_id: parts.next()?.into() })
        };
        parse().ok_or_else(|| {
            Error::new(Code::Invalid, "that is no claim; give the one that claiming printed")
        })
    }
}
