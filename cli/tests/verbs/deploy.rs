//! An application's files, from good to as people mistype them.

use std::fs;

use serde_json::json;

use crate::*;

const APPLICATION: &str = "name: care
model: any-model
agents: [res, wri]
messaging:
  - {from: res, to: wri, label: hands over}
people: [pat]
budget: {tokens: 1000}
blackboard:
  case_lifetime: 30d
  case_observations: none
";
const RESEARCHER: &str = "name: res
instructions: !include prompt.md
agents: [a-helper]
blackboard:
  read: true
  publish: true
  cases: [orders/]
tools:
  - {name: get_order, reads: true, timeout: 5s}
  - refund
";
const WRITER: &str = "name: wri\nblackboard: {read: true}\naccept_from: [res, pat]\n";
const FILES: [(&str, &str); 3] =
    [("application.yaml", APPLICATION), ("res/agent.yaml", RESEARCHER), ("wri/agent.yaml", WRITER)];

impl Shell {
    /// Writes the folder `app`, with `edit` applied to each file's name and text.
    pub fn write_application(&self, edit: impl Fn(&str, &str) -> String) {
        for (name, text) in FILES {
            let file = self.cluster.folder().join("app").join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, edit(name, text)).unwrap();
        }
    }
}

#[tokio::test]
async fn a_check_shows_the_difference_and_only_a_deployment_makes_it() {
    let shell = Shell::start().await;
    shell.write_application(|_, text| text.into());
    assert_eq!(
        shell.run("deploy app --check").await.succeeded(),
        "~ case_observations: default -> none
~ case_lifetime: default -> 30d
+ person pat: read, sign_off
+ agent res: read, publish; cases orders/; reading tools get_order; messaging to wri
+ agent wri: read; accept_from pat, res
care is valid, and would be deployment 1"
    );
    assert!(shell.run("application show care").await.refused().contains("NOT_FOUND"));
    assert!(shell.run("deploy app --check --tenant nobody").await.refused().contains("no tenant"));
    assert_eq!(shell.run("deploy app --json").await.json()["deployment"], 1);

    shell.write_application(|_, text| {
        let text = text.replace("people: [pat]\n", "").replace(", pat]", "]");
        text.replace("  cases: [orders/]\n", "").replace("  publish: true\n", "")
    });
    let changes = "- person pat, and its tokens
~ agent res: grants -publish; no longer confined to case prefixes
~ agent wri: accept_from -pat
";
    let checked = shell.run("deploy app --check").await.succeeded();
    assert_eq!(checked, format!("{changes}care is valid, and would be deployment 2"));
    assert_eq!(
        shell.run("deploy app").await.succeeded(),
        format!("{changes}care is now at deployment 2")
    );
    let offline = run(shell.command("deploy app --check").env_remove("BLACKBOARD_URL"), b"").await;
    assert!(offline.err.contains("not compared") && offline.succeeded() == "care is valid");

    assert_eq!(shell.run("deploy app --check").await.err, "");
    shell.write_application(|_, text| text.replace("[res, pat]", "[pat]"));
    let warned = shell.run("deploy app --check").await;
    assert!(warned.code == 0 && warned.err.contains(r#"no message can go from "res" to "wri""#));
}

#[tokio::test]
async fn files_that_mean_the_same_keep_the_deployments_number() {
    let shell = Shell::start().await;
    shell.write_application(|_, text| text.into());
    shell.run("deploy app").await.succeeded();
    let edits: [fn(&str) -> String; _] = [
        |text| format!("\u{feff}{}", text.replace('\n', "  \r\n")),
        |text| format!("---\n# A comment.\n{}", text.replace("\n  ", "\n    ")),
        |text| text.replace("true", "True").replace("none", "None").replace("30d", "30 days"),
        |text| text.replace("[res, wri]", "[wri, \"res\"]").replace("[pat]", "[{name: pat}]"),
        |text| {
            text.replace("any-model", "another-model").replace("- refund", "- {type: mcp}")
                + "greeting: Hello\n"
        },
    ];
    for edit in edits {
        shell.write_application(|_, text| edit(text));
        let expected =
            json!({"application": "care", "status": "unchanged", "deployment": 1, "changes": []});
        assert_eq!(shell.run("deploy app --json").await.json(), expected, "{}", edit(APPLICATION));
    }
}

#[tokio::test]
async fn a_mistake_is_refused_with_its_file_and_line() {
    let shell = Shell::start().await;
    let (top, res, wri) = (FILES[0].0, FILES[1].0, FILES[2].0);
    for (file, right, wrong, line, cause) in [
        (top, "case_lifetime", "case_liftime", 9, "case_liftime"),
        (res, "publish:", "write:", 6, "write"),
        (top, "[res, wri]", "[res, wri, ghost]", 3, "ghost/agent.yaml"),
        (top, "to: wri", "to: ghost", 5, "\"ghost\" is not among"),
        (wri, "[res, pat]", "[Res]", 3, "\"Res\" is not among"),
        (top, "[res, wri]", "[res, wri, ../app/res]", 3, "name of a folder"),
        (top, "[pat]", "[res]", 6, "named twice"),
        (top, "[pat]", "[{name: pat, publish: true}]", 6, "publish"),
        (wri, "name: wri", "name: writer", 1, "the folder is \"wri\""),
        (top, "30d", "30", 9, "a duration"),
        (top, "30d", "0s", 9, "a duration"),
        (top, "30d", "", 9, "null"),
        (top, "case_lifetime: 30d", "observation_size: 2MiB", 9, "1 MiB"),
        (top, "case_lifetime: 30d", "page_entries: 0", 9, "1 to 1,000"),
        (top, "blackboard:", "Blackboard:", 8, "write `blackboard`"),
        (top, "blackboard:", "blackbaord:", 8, "write `blackboard`"),
        (res, "  cases:", "cases:", 7, "indent it"),
        (top, "people:", "cases:", 6, "in agent.yaml"),
        (res, "agents: [a-helper]", "require_capture: true", 3, "in application.yaml"),
        (top, "name: care", "name: default", 1, "choose another"),
        (wri, WRITER, "# nothing", 1, "empty"),
        (top, "case_lifetime: 30d", "erase_expired_after: 6m", 9, "months"),
        (res, "[orders/]", "[]", 7, "leave it out"),
        (res, "[orders/]", "", 7, "expected a list"),
        (res, "[orders/]", "[orders/*]", 7, "not a pattern"),
        (res, "  read: true", "  read: maybe", 5, "bool"),
        (res, "  read: true", "  read: true\n  read: false", 6, "duplicate"),
        (res, "- refund", "- get_order", 10, "with `reads` and without"),
        (res, "  publish", "\tpublish", 5, "tab"),
    ] {
        shell.write_application(|name, text| {
            if name == file { text.replace(right, wrong) } else { text.into() }
        });
        let message = shell.run("deploy app").await.refused();
        assert!(
            message.contains(&format!("app/{file}:{line}: ")) && message.contains(cause),
            "{wrong:?}: {message}"
        );
    }
    let doublings: String =
        (1..40).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    for swelling in [format!("k0: &k0 [1]\n{doublings}"), format!("k: {}", "[".repeat(100_000))] {
        shell.write_application(|_, text| format!("{text}{swelling}"));
        assert!(shell.run("deploy app").await.refused().contains("app/application.yaml:"));
    }
    assert!(shell.run("deploy nowhere").await.refused().contains("nowhere/application.yaml"));
    assert_eq!(shell.run("application list").await.succeeded().lines().count(), 1);
}
