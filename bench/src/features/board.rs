//! The application that the features are timed on. Its text is this project's manual.

use std::fs;

use anyhow::Result;
use blackboard_client::{
    Change, Client, Expect, NewFinding, NewMessage, NewTask, Observation,
    proto::{NewStep, Reference, ReferenceKind, SetPlan, change::Intent},
};
use blackboard_harness::remains::files;
use itertools::Itertools;

pub const CASE: &str = "main";
/// Of cases, files, tasks, findings and messages each, at the usual size.
const ITEMS: usize = 200;
const BOOK_LINES: usize = 100;
const STEPS: usize = 10;

/// `other` writes, so that `agent` has mail.
pub async fn fill(other: &Client, scale: usize) -> Result<()> {
    let docs = files(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs").as_ref());
    let pages = docs.iter().filter(|it| it.extension().is_some_and(|it| it == "md")).sorted();
    let manual: String = pages.map(fs::read_to_string).try_collect()?;
    let lines = manual.lines().filter(|it| it.len() > 60).collect_vec();
    let book = |marked: usize| {
        let lines = lines.iter().cycle().take(BOOK_LINES * scale).enumerate();
        lines.map(|(at, it)| if at % 20 == marked { "edited" } else { it }).join("\n") + "\nTHE-END"
    };
    let case = other.case(CASE);
    case.artifact("book").write(Expect::New, book(20)).await?;
    case.fork("rival").await?;
    other.case("rival").artifact("book").write(Expect::Anything, book(5)).await?;
    case.artifact("book").write(Expect::Anything, book(15)).await?;

    let step = |it: usize| NewStep { title: it.to_string(), ..Default::default() };
    let (name, reasoning, tasks) =
        ("plan".into(), lines[0].into(), (0..STEPS * scale).map(step).collect());
    case.write([Intent::SetPlan(SetPlan { name, reasoning, tasks, ordered: false }).into()])
        .await?;
    let cited =
        Reference { kind: ReferenceKind::Artifact.into(), revision: 1, ..Default::default() };
    for (number, (line, more)) in lines.iter().cycle().tuples().take(ITEMS * scale).enumerate() {
        let finding = NewFinding {
            topic: format!("topic-{}", number % 10),
            title: line.to_string(),
            content: more.to_string(),
            references: vec![cited.clone()],
            ..Default::default()
        };
        let changes = [
            Change::put(format!("notes/{number}.md"), Expect::New, *line),
            NewTask { description: more.to_string(), ..NewTask::from(*line) }.into(),
            finding.into(),
            NewMessage::note("agent", *line).into(),
        ];
        case.write(changes).await?;
        other
            .case(format!("order-{number}"))
            .publish(0, "1", Observation::new("look", &(), more)?)
            .await?;
    }
    Ok(())
}
