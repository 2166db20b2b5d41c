//! Each feature, in each interface's words.
//!
//! `$n` is a number that no call has had, `$text` a line of prose, and `$case` the case that `board`
//! fills. An empty cell is an interface that lacks the feature.

pub struct Feature {
    pub name: &'static str,
    /// The operation and its JSON, for the crate, unary gRPC and HTTP.
    pub request: (&'static str, &'static str),
    pub tool: (&'static str, &'static str),
    /// Its arguments, split at spaces.
    pub command: &'static str,
    pub python: &'static str,
    /// The address of its view.
    pub console: &'static str,
}

macro_rules! write_of {
    ($case:literal, $change:literal) => {
        (
            "write",
            concat!(
                r#"{"operation_id": "$n", "case_id": ""#,
                $case,
                r#"", "changes": ["#,
                $change,
                "]}"
            ),
        )
    };
}

/// A listing gives its first page, or on the command line all of it. Writes come last.
#[rustfmt::skip]
pub const FEATURES: &[Feature] = &[
    Feature {
        name: "Read a page",
        request: ("read", r#"{"case_id": "$case", "after_revision": 50}"#),
        tool: ("blackboard_read", r#"{"case_id": "$case", "after_revision": 50}"#),
        command: "read $case --after-revision 50",
        python: "case.read(50)",
        console: "case?id=$case",
    },
    Feature {
        name: "List cases",
        request: ("list_cases", "{}"),
        tool: ("case_list", "{}"),
        command: "cases",
        python: "next(client.cases())",
        console: "cases",
    },
    Feature {
        name: "Read a file",
        request: ("read_artifact", r#"{"case_id": "$case", "path": "book"}"#),
        tool: ("artifact_read", r#"{"path": "book"}"#),
        command: "artifact read $case book",
        python: "case.artifact('book').read()",
        console: "case?id=$case&tab=artifacts&path=book",
    },
    Feature {
        name: "List files",
        request: ("list_artifacts", r#"{"case_id": "$case"}"#),
        tool: ("artifact_list", "{}"),
        command: "artifact list $case",
        python: "next(case.artifacts())",
        console: "case?id=$case&tab=artifacts",
    },
    Feature {
        name: "Compare versions",
        request: ("diff_artifact", r#"{"case_id": "$case", "path": "book", "since": {"revision": 1}}"#),
        tool: ("artifact_read", r#"{"path": "book", "diff_since": 1}"#),
        command: "artifact diff $case book --from 1",
        python: "case.artifact('book').diff(1)",
        console: "case?id=$case&tab=artifacts&path=book&show=changes",
    },
    Feature {
        name: "Try a merge",
        request: ("plan_merge", r#"{"case_id": "$case", "merge": {"fork_id": "rival", "resolution": "ours"}}"#),
        tool: ("case_merge", r#"{"fork_id": "rival", "resolution": "ours", "dry_run": true}"#),
        command: "merge $case rival --ours --dry-run",
        python: "case.plan_merge('rival', resolution='ours')",
        console: "",
    },
    Feature {
        name: "List tasks",
        request: ("list_tasks", r#"{"case_id": "$case"}"#),
        tool: ("task_list", "{}"),
        command: "task list $case",
        python: "next(case.tasks())",
        console: "case?id=$case&tab=tasks",
    },
    Feature {
        name: "List findings",
        request: ("list_findings", r#"{"case_id": "$case"}"#),
        tool: ("finding_list", "{}"),
        command: "finding list $case",
        python: "next(case.findings())",
        console: "case?id=$case&tab=findings",
    },
    Feature {
        name: "Read mail",
        request: ("read_inbox", "{}"),
        tool: ("inbox", "{}"),
        command: "inbox",
        python: "next(client.all_mail())",
        console: "case?id=$case&tab=messages",
    },
    Feature {
        name: "Get a plan",
        request: ("get_plan", r#"{"case_id": "$case", "name": "plan"}"#),
        tool: ("get_plan", r#"{"name": "plan"}"#),
        command: "plan get $case --name plan",
        python: "case.get_plan('plan')",
        console: "",
    },
    Feature {
        name: "Brief",
        request: ("brief", r#"{"case_id": "$case"}"#),
        tool: ("brief", "{}"),
        command: "brief --case $case",
        python: "case.brief()",
        console: "overview",
    },
    Feature {
        name: "Search",
        request: ("search", r#"{"query": "lease token"}"#),
        tool: ("search", r#"{"query": "lease token"}"#),
        command: "search lease+token",
        python: "client.search('lease token')",
        console: "search?query=lease+token",
    },
    Feature {
        name: "Connections",
        request: ("get_connections", r#"{"case_id": "$case", "revision": 1}"#),
        tool: ("connections", r#"{"revision": 1}"#),
        command: "connections $case 1",
        python: "case.connections(1)",
        console: "case?id=$case&item=1",
    },
    Feature {
        name: "Activity",
        request: ("get_activity", "{}"),
        tool: ("activity", "{}"),
        command: "activity",
        python: "client.activity()",
        console: "",
    },
    Feature {
        name: "Publish",
        request: ("write", r#"{"operation_id": "1", "case_id": "new-$n", "expected_revision": 0, "changes": [{"publish": {"tool": "t", "result": "$text"}}]}"#),
        tool: ("", ""),
        command: r#"publish new-$n --expected-revision 0 --operation-id 1 --tool t --result "$text""#,
        python: "client.case('new-$n').publish('t', '$text', expected_revision=0)",
        console: "",
    },
    Feature {
        name: "Write a file",
        request: write_of!("$case", r#"{"put": {"path": "new-$n", "content": "$text", "expected_version": 0}}"#),
        tool: ("artifact_write", r#"{"path": "new-$n", "content": "$text", "expected_version": 0}"#),
        command: "artifact write $case new-$n --new --text $text",
        python: "case.artifact('new-$n').write('$text', expected_version=0)",
        console: "",
    },
    Feature {
        name: "Patch a file",
        request: write_of!("$case", r#"{"patch": {"path": "book", "patches": [{"action": "insert_before", "search": "THE-END", "text": "$n"}]}}"#),
        tool: ("artifact_edit", r#"{"path": "book", "action": "insert_before", "search": "THE-END", "text": "$n"}"#),
        command: "artifact patch $case book --insert-before THE-END $n",
        python: "case.artifact('book').patch(changes.edit('insert_before', search='THE-END', text='$n'))",
        console: "",
    },
    Feature {
        name: "Fork",
        request: write_of!("fork-$n", r#"{"fork": {"parent_id": "$case"}}"#),
        tool: ("case_fork", r#"{"fork_id": "fork-$n"}"#),
        command: "fork $case fork-$n",
        python: "case.fork('fork-$n')",
        console: "",
    },
    Feature {
        name: "Add a task",
        request: write_of!("$case", r#"{"create_task": {"title": "$text"}}"#),
        tool: ("task_create", r#"{"title": "$text"}"#),
        command: "task create $case $text",
        python: "case.create_task('$text')",
        console: "",
    },
    Feature {
        name: "Claim a task",
        request: write_of!("$case", r#"{"claim_task": {"claimant": "$n"}}"#),
        tool: ("task_claim", "{}"),
        command: "task claim $case",
        python: "case.claim().detach()",
        console: "",
    },
    Feature {
        name: "Add a finding",
        request: write_of!("$case", r#"{"add_finding": {"topic": "t", "title": "$text"}}"#),
        tool: ("finding_add", r#"{"topic": "t", "title": "$text"}"#),
        command: "finding add $case $text --topic t",
        python: "case.add_finding('t', '$text')",
        console: "",
    },
    Feature {
        name: "Send a message",
        request: write_of!("$case", r#"{"send": {"to": "other", "text": "$text"}}"#),
        tool: ("message_send", r#"{"to": "other", "text": "$text"}"#),
        command: "message send $case other $text",
        python: "case.send('other', '$text')",
        console: "",
    },
];
