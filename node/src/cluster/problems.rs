//! What is wrong with a cluster, in words, and what to do about it.

use blackboard_machine::levels;
use blackboard_proto::{MemberStatus, NodeReport, StatusResponse};
use bytesize::ByteSize;
use itertools::Itertools;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;
const CERTIFICATE_WARNING_DAYS: u64 = 30;
/// More than the time that the answers take to gather.
const CLOCK_SKEW_MS: u64 = 5000;
/// A disk is worth a word once less than this many times its reserve is free.
const RESERVES_LEFT: u64 = 3;

/// The worst come first. `outsiders` are the nodes that answer and are no members, and `silent` has
/// the name of each that does not, with the cause.
pub fn of(
    status: &StatusResponse,
    outsiders: &[&str],
    silent: &[(&str, &str)],
    restoring: bool,
) -> Vec<String> {
    let reports =
        status.members.iter().filter_map(|it| Some((&it.name, it.report.as_ref()?))).collect_vec();
    let clocks = reports.iter().map(|(_, it)| it.clock_ms).sorted().collect_vec();
    let now_ms = clocks.get(clocks.len() / 2).copied().unwrap_or_default();

    let mut problems = Vec::from_iter(quorum(status, outsiders));
    problems.extend(
        restoring.then(|| "a backup is being restored; if that was cut off, run it again".into()),
    );
    problems.extend(reports.iter().filter_map(|(name, it)| disk(name, it)));
    problems.extend(status.members.iter().filter_map(|it| presence(status, it, outsiders, silent)));
    problems.extend(reports.iter().filter_map(|(name, it)| certificate(name, it, now_ms)));
    problems.extend(reports.iter().filter_map(|(name, it)| clock(name, it, now_ms)));
    let newest = reports.iter().map(|(_, it)| it.feature_level).fold(levels::NEWEST, u32::max);
    let behind =
        reports.iter().filter(|(_, it)| it.feature_level < newest).map(|it| it.0).join(", ");
    problems.extend((!behind.is_empty()).then(|| {
        format!("feature level {newest} is waiting for {behind}; upgrade, or drop --feature-level")
    }));
    let strangers =
        outsiders.iter().filter(|name| status.members.iter().all(|it| it.name != **name));
    problems.extend(
        strangers.map(|name| format!("{name} runs and is no member; see `blackboard member add`")),
    );
    let voters = status.members.iter().filter(|it| it.voter).count();
    problems.extend((voters > 0 && voters % 2 == 0).then(|| {
        format!(
            "{voters} voters survive no more failures than {} would; add or remove one",
            voters - 1
        )
    }));
    problems
}

fn quorum(status: &StatusResponse, outsiders: &[&str]) -> Option<String> {
    let voters = status.members.iter().filter(|it| it.voter).collect_vec();
    let present = voters.iter().filter(|it| it.report.is_some()).count();
    let lost =
        voters.iter().filter(|it| it.report.is_none() && outsiders.contains(&&*it.name)).count();
    let (count, needed) = (voters.len(), voters.len() / 2 + 1);
    Some(match status.leader {
        _ if count == 0 => {
            format!("{} is in no cluster yet; its log says what it waits for", status.node)
        }
        _ if count - lost < needed => format!(
            "{lost} of {count} voters have lost their data, so no quorum can return; put their \
             disks back, or see `blackboard recover`"
        ),
        None if present < needed => {
            format!("there is no quorum: {present} of {count} voters answer, and it takes {needed}")
        }
        None => {
            format!("{} is not in touch with a leader; if this lasts, see its log", status.node)
        }
        Some(_) if present == needed && count > needed => {
            "one more failure would stop the cluster".into()
        }
        Some(_) => return None,
    })
}

fn presence(
    status: &StatusResponse,
    member: &MemberStatus,
    outsiders: &[&str],
    silent: &[(&str, &str)],
) -> Option<String> {
    let MemberStatus { name, lag, .. } = member;
    let is_replaced = status.members.iter().filter(|it| it.name == *name).count() > 1;
    Some(match (&member.report, member.voter) {
        (None, _) if is_replaced || outsiders.contains(&&**name) => {
            format!("{name} has lost its data, and rejoins by itself while there is a quorum")
        }
        (None, _) => {
            let cause = silent.iter().find(|it| it.0 == name).map_or("not asked", |it| it.1);
            let or_else =
                status.leader.as_ref().map_or("", |_| ", or `blackboard member remove` it");
            format!("{name} does not answer ({cause}); bring it back{or_else}")
        }
        (Some(report), _) if !report.serving && status.leader.is_some() => {
            format!("{name} is catching up, and is {lag} entries behind")
        }
        (Some(_), false) if !is_replaced => {
            format!("{name} has no vote; see `blackboard member promote`")
        }
        (Some(_), _) => return None,
    })
}

fn disk(name: &str, report: &NodeReport) -> Option<String> {
    let (free, reserve) = (ByteSize(report.disk_free_bytes), ByteSize(report.disk_reserve_bytes));
    let remedy = "add space or erase something";
    if free < reserve {
        return Some(format!("{name} has only {free} free, so new data is refused; {remedy}"));
    }
    let is_close = free.0 / RESERVES_LEFT < reserve.0;
    is_close.then(|| format!("{name} has {free} free, and refuses new data at {reserve}; {remedy}"))
}

fn certificate(name: &str, report: &NodeReport, now_ms: u64) -> Option<String> {
    let days = report.certificate_expires_at_ms?.checked_sub(now_ms).map(|ms| ms / DAY_MS);
    let end = days.map_or("has expired".into(), |days| format!("expires in {days} days"));
    (days < Some(CERTIFICATE_WARNING_DAYS))
        .then(|| format!("the certificate of {name} {end}; renew it"))
}

fn clock(name: &str, report: &NodeReport, now_ms: u64) -> Option<String> {
    let skew_ms = report.clock_ms.abs_diff(now_ms);
    (skew_ms > CLOCK_SKEW_MS)
        .then(|| format!("the clock of {name} is {} s off the others'", skew_ms / 1000))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problems(change: impl FnOnce(&mut StatusResponse, &mut NodeReport)) -> Vec<String> {
        let mut report = NodeReport {
            feature_level: levels::NEWEST,
            serving: true,
            disk_free_bytes: 100,
            disk_reserve_bytes: 10,
            clock_ms: 1000 * DAY_MS,
            certificate_expires_at_ms: Some(1100 * DAY_MS),
            ..NodeReport::default()
        };
        let member = |name: &str| MemberStatus {
            name: name.into(),
            voter: true,
            report: Some(report.clone()),
            ..Default::default()
        };
        let members = ["a", "b", "c"].map(member).into();
        let mut status = StatusResponse { leader: Some("a".into()), members, ..Default::default() };
        change(&mut status, &mut report);
        status.members[2].report = Some(report);
        of(&status, &[], &[], false)
    }

    #[test]
    fn a_healthy_cluster_has_none_and_each_trouble_names_its_node() {
        assert_eq!(problems(|_, _| {}), [""; 0]);
        type Change = fn(&mut StatusResponse, &mut NodeReport);
        let troubles: [(Change, &[&str]); _] = [
            (|_, it| it.disk_free_bytes = 9, &["c has only 9 B free, so new data is refused"]),
            (|_, it| it.disk_free_bytes = 29, &["c has 29 B free"]),
            (|_, it| it.serving = false, &["c is catching up"]),
            (|_, it| it.clock_ms -= 60_000, &["the clock of c is 60 s off"]),
            (|_, it| it.feature_level = 1, &["feature level 2 is waiting for c"]),
            (
                |_, it| it.certificate_expires_at_ms = Some(1007 * DAY_MS),
                &["the certificate of c expires in 7 days"],
            ),
            (|_, it| it.certificate_expires_at_ms = Some(0), &["the certificate of c has expired"]),
            (|it, _| it.members[1].report = None, &["one more failure", "b does not answer"]),
            (|it, _| it.members[1].voter = false, &["b has no vote", "2 voters survive"]),
        ];
        for (change, expected) in troubles {
            let found = problems(change);
            assert!(
                found.len() == expected.len()
                    && found.iter().zip(expected).all(|(a, b)| a.starts_with(b)),
                "{found:?}"
            );
        }
    }
}
