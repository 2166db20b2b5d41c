//! Every operation and every kind of change is on each surface, or is left out for a reason.
//!
//! The crate needs no column: `Client::call` takes any operation.

use std::{collections::BTreeSet, fs, path::Path};

use blackboard_client::proto::{SCHEMA, snake_case};
use blackboard_harness::remains::files;
use prost::Message;
use prost_types::FileDescriptorSet;

use self::Way::{By, Not};
use crate::{Board, attempt, outside::ROOT};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    By(&'static str),
    Not(&'static str),
}

const ADMINISTRATIVE: Way = Not("no model holds an admin token");
const AUTOMATIC: Way = Not("it is done for the model");
const STREAM: Way = Not("a tool cannot stream; `wait` does this");

/// The name in the schema, the verb and the tool.
const ROWS: &[(&str, Way, Way)] = &[
    ("write", Not("each change has its row"), Not("each change has its row")),
    ("publish", By("publish"), Not("a model can publish only a handle")),
    ("publish_evidence", By("publish"), By("blackboard_publish")),
    ("put", By("artifact write"), By("artifact_write")),
    ("patch", By("artifact patch"), By("artifact_edit")),
    ("delete", By("artifact delete"), By("artifact_write")),
    ("open", By("case open"), By("case_update")),
    ("set_status", By("case status"), By("case_update")),
    ("checkpoint", By("checkpoint"), By("case_update")),
    ("fork", By("fork"), By("case_fork")),
    ("merge", By("merge"), By("case_merge")),
    ("create_task", By("task create"), By("task_create")),
    ("claim_task", By("task claim"), By("task_claim")),
    ("update_task", By("task complete"), By("task_update")),
    ("update_task", By("task approve"), By("task_manage")),
    ("set_plan", By("plan set"), By("set_plan")),
    ("mark_done", By("plan done"), By("mark_done")),
    ("add_finding", By("finding add"), By("finding_add")),
    ("move_finding", By("finding resolve"), By("finding_update")),
    ("send", By("message send"), By("message_send")),
    ("read", By("read"), By("blackboard_read")),
    ("list_cases", By("cases"), By("case_list")),
    ("poll", By("watch"), STREAM),
    ("subscribe", By("watch"), STREAM),
    ("session", Not("every verb goes through one"), STREAM),
    ("get_case", By("case show"), By("case_show")),
    ("read_artifact", By("artifact read"), By("artifact_read")),
    ("list_artifacts", By("artifact list"), By("artifact_list")),
    ("list_versions", By("artifact history"), By("artifact_list")),
    ("plan_merge", By("merge"), By("case_merge")),
    ("list_agents", By("agents"), By("agent_list")),
    ("get_task", By("task show"), By("task_list")),
    ("list_tasks", By("task list"), By("task_list")),
    ("renew_claim", By("task renew"), AUTOMATIC),
    ("get_plan", By("plan get"), By("get_plan")),
    ("get_finding", By("finding show"), By("finding_list")),
    ("list_findings", By("finding list"), By("finding_list")),
    ("get_message", By("message show"), By("entry_read")),
    ("read_inbox", By("inbox"), By("inbox")),
    ("mark_mail", By("message mark-read"), By("inbox")),
    ("follow", By("follow"), By("wait")),
    ("wait", By("wait"), By("wait")),
    ("acknowledge", By("acknowledge"), By("wait")),
    ("brief", By("brief"), By("brief")),
    ("check_in", Not("`brief` tells a person more"), AUTOMATIC),
    ("search", By("search"), By("search")),
    ("get_connections", By("connections"), By("connections")),
    ("get_activity", By("activity"), By("activity")),
    ("diff_artifact", By("artifact diff"), By("artifact_read")),
    ("capture", By("capture"), Not("only a host captures, as `--wrap` does")),
    ("identify", By("whoami"), By("brief")),
    ("deploy", By("deploy"), ADMINISTRATIVE),
    ("create_application", By("application create"), ADMINISTRATIVE),
    ("set_limits", By("application limits"), ADMINISTRATIVE),
    ("get_application", By("application show"), ADMINISTRATIVE),
    ("list_applications", By("application list"), ADMINISTRATIVE),
    ("issue_token", By("token"), ADMINISTRATIVE),
    ("rotate_token", By("tokens rotate"), ADMINISTRATIVE),
    ("revoke_token", By("tokens revoke"), ADMINISTRATIVE),
    ("list_tokens", By("tokens list"), ADMINISTRATIVE),
    ("list_stored_cases", By("cases"), ADMINISTRATIVE),
    ("start_export", By("export"), ADMINISTRATIVE),
    ("read_export", By("export"), ADMINISTRATIVE),
    ("extend_case", By("extend"), ADMINISTRATIVE),
    ("erase_case", By("erase case"), ADMINISTRATIVE),
    ("release_claim", By("task release-claim"), ADMINISTRATIVE),
    ("erase_application", By("erase application"), ADMINISTRATIVE),
    ("read_audit", By("audit"), ADMINISTRATIVE),
    ("list_tenants", By("tenant list"), ADMINISTRATIVE),
    ("create_tenant", By("tenant create"), ADMINISTRATIVE),
    ("set_quota", By("tenant quota"), ADMINISTRATIVE),
    ("erase_tenant", By("erase tenant"), ADMINISTRATIVE),
    ("status", By("status"), ADMINISTRATIVE),
    ("change_member", By("member add"), ADMINISTRATIVE),
    ("compare_replicas", By("compare"), ADMINISTRATIVE),
    ("back_up", By("backup"), ADMINISTRATIVE),
    ("restore", By("restore"), ADMINISTRATIVE),
];

/// What the Python package reaches through the client crate's own methods.
const NATIVE: [&str; 6] = ["claim_task", "poll", "subscribe", "session", "mark_mail", "wait"];

#[test]
fn the_python_package_sends_whatever_an_agent_may() {
    let sources = files(Path::new(&format!("{ROOT}/python/blackboard_client")));
    let source = String::from_iter(sources.iter().flat_map(fs::read_to_string));
    for (name, ..) in ROWS.iter().filter(|it| it.2 != ADMINISTRATIVE && !NATIVE.contains(&it.0)) {
        assert!(source.contains(&format!("{name:?}")), "{name}");
    }
}

#[tokio::test]
async fn nothing_in_the_schema_is_left_out_by_accident() {
    let board = Board::start(1).await;
    let files = FileDescriptorSet::decode(SCHEMA).unwrap().file;
    let methods = files.iter().flat_map(|it| &it.service).flat_map(|it| &it.method);
    let operations = BTreeSet::from_iter(methods.map(|it| snake_case(it.name())));
    let change =
        files.iter().flat_map(|it| &it.message_type).find(|it| it.name() == "Change").unwrap();
    let all = operations.iter().map(String::as_str).chain(change.field.iter().map(|it| it.name()));
    assert_eq!(BTreeSet::from_iter(all), BTreeSet::from_iter(ROWS.iter().map(|it| it.0)));

    let tools = board.mcp(0).tools().await.unwrap();
    let named = ROWS.iter().filter_map(|it| if let By(tool) = it.2 { Some(tool) } else { None });
    assert_eq!(
        BTreeSet::from_iter(tools.iter().map(|it| it["name"].as_str().unwrap())),
        named.collect()
    );
    for verb in ROWS.iter().filter_map(|it| if let By(verb) = it.1 { Some(verb) } else { None }) {
        assert!(attempt(&mut board.command(&format!("help {verb}"))).await.1, "{verb}");
    }

    let document = board.http(0).send("GET", "/v1/openapi.json", "").await.unwrap().json();
    for name in operations.iter().filter(|it| *it != "session") {
        let path = format!("/v1/{name}");
        let method =
            document["paths"][&path].as_object().unwrap().keys().next().unwrap().to_uppercase();
        let status = board.http(0).send(&method, &path, "").await.unwrap().status;
        assert!([200, 400, 403].contains(&status), "{path}: {status}");
    }
}
