//! Tenants, tokens, evidence and retention, from the command line alone.

use serde_json::json;

use crate::*;

const AGENT: &str = "BLACKBOARD_TOKEN";
const ADMIN: &str = "BLACKBOARD_ADMIN_TOKEN";

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn a_tenants_administrator_runs_an_application_from_deployment_to_erasure() {
    let shell = Shell::start().await;
    shell.write_application(|_, text| text.into());
    shell.run("tenant create acme").await.succeeded();
    assert_eq!(
        shell.run("tenant quota acme --bytes 1GiB --rate 500").await.succeeded(),
        "quota: 1.0 GiB, 500 requests a second"
    );
    let boss = shell.run("token boss --administrator --tenant acme").await.succeeded();
    let admin = async |line| shell.run_as(ADMIN, &boss, line).await;
    admin("deploy app").await.succeeded();
    let (agent, host) = (
        admin("token res --application care").await.succeeded(),
        admin("token runner --application care --host").await.succeeded(),
    );

    let capture = "capture res --conversation chat --tool get_order --result 18446744073709551616";
    let handle = shell.run_as("BLACKBOARD_HOST_TOKEN", &host, capture).await.succeeded();
    let publish = format!(
        "publish orders/1 --expected-revision 0 --operation-id a --evidence-id {handle} --conversation"
    );
    assert!(
        shell
            .run_as(AGENT, &agent, &format!("{publish} other"))
            .await
            .refused()
            .contains("EVIDENCE_UNKNOWN")
    );
    assert_eq!(shell.run_as(AGENT, &agent, &format!("{publish} chat --result 1")).await.code, 2);
    shell.run_as(AGENT, &agent, &format!("{publish} chat --deployment 1")).await.succeeded();
    assert!(
        shell
            .run_as(AGENT, &agent, "read orders/1")
            .await
            .succeeded()
            .contains("captured res: get_order")
    );
    assert!(
        shell
            .run_as(AGENT, &agent, "read orders/1 --deployment 2")
            .await
            .refused()
            .contains("BINDING_STALE")
    );
    assert_eq!(
        shell.run_as(AGENT, &agent, "whoami --json").await.json()["member"]["cases"],
        json!(["orders/"])
    );

    let exported = admin("export orders/1 --application care").await.succeeded();
    assert!(
        exported.contains(":18446744073709551616,")
            && objects(&exported)[0]["evidence_id"] == handle
    );
    assert_eq!(
        admin("extend orders/1 --application care --lifetime forever").await.succeeded(),
        "the case never expires"
    );
    admin("erase case orders/1 --application care").await.succeeded();
    assert_eq!(shell.run_as(AGENT, &agent, "read orders/1 --json").await.json()["erased"], true);
    assert_eq!(
        shell.run_as(AGENT, &agent, "watch --all --count 1 --json").await.json()["erased"],
        true
    );
    assert_eq!(admin("cases orders --application care --json").await.json()["erased"], true);

    assert!(admin("erase application care").await.refused().contains("--yes"));
    admin("erase application care --yes").await.succeeded();
    assert!(admin("erase tenant acme --yes").await.refused().contains("DENIED"));
    let actions: Vec<_> = objects(&admin("audit --after 4 --json").await.succeeded())
        .iter()
        .map(|it| it["action"].clone())
        .collect();
    assert_eq!(
        actions,
        ["issue_token", "start_export", "extend_case", "erase_case", "erase_application"]
    );
    assert_eq!(admin("tenant list --json").await.json()["name"], "acme");
}

#[tokio::test]
async fn tokens_are_listed_rotated_and_revoked_and_never_shown_again() {
    let shell = Shell::start().await;
    let issued = shell.run("token cy --application default --lifetime 30d --json").await.json();
    let [old, id] = ["token", "token_id"].map(|field| issued[field].as_str().unwrap());
    let new = shell.run(&format!("tokens rotate {id} --grace 0s")).await.succeeded();
    assert!(shell.run_as(AGENT, old, "whoami").await.refused().contains("expired"));
    assert!(shell.run_as(AGENT, &new, "whoami --json").await.json()["expires_at_epoch"].is_u64());
    let revoked = shell.run(&format!("tokens revoke {new}")).await.succeeded();
    let listed = shell.run("tokens list --json").await.succeeded();
    let mut states: Vec<_> =
        objects(&listed).iter().map(|it| format!("{} {}", it["name"], it["state"])).collect();
    states.sort();
    assert_eq!(states, [r#""cy" "expired""#, r#""cy" "revoked""#, r#""researcher" "active""#]);
    let mistyped = shell.run(&format!("tokens revoke {}", &new[1..])).await.refused();
    let shown = [revoked, listed, mistyped, shell.run("audit").await.succeeded()].concat();
    assert!(!shown.contains(&old[3..]) && !shown.contains(&new[3..]), "{shown}");
}
