//! Writes `models.py` from the schema, and fails if the file differs. `UPDATE_GOLDENFILES=1` replaces it.

use std::{collections::HashSet, env, fmt::Write, fs};

use blackboard_json::spelling::{self, CONTENT_BASE64, Form, comment};
use itertools::Itertools;
use prost_reflect::{EnumDescriptor, FieldDescriptor, MessageDescriptor};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/blackboard_client/models.py");

const HEAD: &str = r#"# Written from the schema by tests/models.rs. Do not edit.
"""What a node answers. A field that holds a payload has it as plain Python values."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
"#;

/// The answers that an agent gets. Those that it sees have the names that the client crate gives them.
const ANSWERS: &[(&str, &str)] = &[
    ("WriteResponse", "Receipt"),
    ("ReadResponse", "Page"),
    ("WaitResponse", "News"),
    ("SearchResponse", "Hits"),
    ("IdentifyResponse", "Identity"),
    ("GetActivityResponse", "Activity"),
    ("GetCaseResponse", "Description"),
    ("GetConnectionsResponse", "Connections"),
    ("PlanMergeResponse", "MergePreview"),
    ("GetPlanResponse", "PlanState"),
    ("Error", "Refusal"),
    ("BriefResponse", ""),
    ("CaptureResponse", ""),
    ("CheckInResponse", ""),
    ("DiffArtifactResponse", ""),
    ("GetFindingResponse", ""),
    ("GetMessageResponse", ""),
    ("GetTaskResponse", ""),
    ("ListAgentsResponse", ""),
    ("ListArtifactsResponse", ""),
    ("ListCasesResponse", ""),
    ("ListFindingsResponse", ""),
    ("ListTasksResponse", ""),
    ("ListVersionsResponse", ""),
    ("ReadArtifactResponse", ""),
    ("ReadInboxResponse", ""),
];

/// Protobuf cannot say that a message is always there.
const ALWAYS_SET: &[&str] = &[
    "Connection.item",
    "Finding.finding",
    "GetConnectionsResponse.item",
    "GetFindingResponse.finding",
    "GetMessageResponse.mail",
    "GetTaskResponse.task",
    "Hit.item",
    "IdentifyResponse.token",
    "ListArtifactsResponse.cursor",
    "Mail.entry",
    "ReadArtifactResponse.entry",
    "SentMessage.message",
    "Task.terms",
    "TaskEvent.update",
];

#[derive(Default)]
struct Module {
    text: String,
    written: HashSet<String>,
}

impl Module {
    /// Writes the class after those that it uses, and gives its name.
    fn class(&mut self, message: &MessageDescriptor) -> String {
        let renamed = ANSWERS.iter().find(|it| it.0 == message.name() && !it.1.is_empty());
        let name = renamed.map_or(message.name(), |it| it.1).to_owned();
        if self.written.insert(name.clone()) {
            let summary = comment(message.parent_file(), message.path());
            let summary = (!summary.is_empty()).then(|| format!("    \"\"\"{summary}\"\"\"\n"));
            let fields = String::from_iter(message.fields().map(|it| self.field(&it)));
            let body = summary.into_iter().chain([fields]).filter(|it| !it.is_empty()).join("\n");
            let body = if body.is_empty() { "    pass\n" } else { &body };
            write!(self.text, "\n\nclass {name}(_Model):\n{body}").unwrap();
        }
        name
    }

    fn words(&mut self, values: &EnumDescriptor) -> String {
        if self.written.insert(values.name().into()) {
            let words = values.values().filter_map(|it| spelling::word(&it));
            let words = String::from_iter(words.map(|it| format!("    {it:?},\n")));
            write!(self.text, "\n\n{} = Literal[\n{words}]\n", values.name()).unwrap();
        }
        values.name().into()
    }

    fn field(&mut self, field: &FieldDescriptor) -> String {
        let form = Form::of(field);
        let (kind, zero) = match &form {
            Form::Flag => ("bool".into(), Some("False")),
            Form::Count(_) => ("int".into(), Some("0")),
            Form::Fraction => ("float".into(), Some("0")),
            Form::Identifier | Form::Text | Form::Content | Form::Base64 => {
                ("str".into(), Some("\"\""))
            }
            Form::Json => ("Any".into(), Some("None")),
            // A word that only a newer node knows arrives as null.
            Form::Word(values) => (self.words(values), None),
            Form::Object(message) => (self.class(message), None),
        };
        let place = format!("{}.{}", field.parent_message().name(), field.name());
        let rest = match zero.filter(|_| !field.supports_presence()) {
            _ if field.is_list() => format!("list[{kind}] = []"),
            _ if ALWAYS_SET.contains(&&*place) => kind,
            Some(zero) => format!("{kind} = {zero}"),
            None => format!("{kind} | None = None"),
        };
        let note = comment(field.parent_file(), field.path());
        let lines = [
            (!note.is_empty()).then(|| format!("    #: {note}\n")),
            Some(format!("    {}: {rest}\n", spelling::name(field))),
            matches!(form, Form::Content).then(|| format!("    {CONTENT_BASE64}: {rest}\n")),
        ];
        lines.into_iter().flatten().collect()
    }
}

#[test]
fn the_models_are_those_of_the_schema() {
    let mut module = Module { text: HEAD.into(), ..Module::default() };
    for (name, _) in ANSWERS {
        module.class(&spelling::message(name));
    }
    module.field(&spelling::message("Merge").get_field_by_name("resolution").unwrap());
    if env::var_os("UPDATE_GOLDENFILES").is_some() {
        fs::write(FILE, &module.text).unwrap();
    }
    assert!(fs::read_to_string(FILE).unwrap() == module.text, "run it with UPDATE_GOLDENFILES=1");
}
