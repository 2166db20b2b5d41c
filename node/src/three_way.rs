//! What a merge makes of one path, from its value at the fork point and on each side.

use std::{ops::Range, time::Instant};

use blackboard_proto::{Resolution, Value, limits::ARTIFACT_BYTES};
use itertools::Itertools;
use similar::{Algorithm, DiffTag, DiffableStr, capture_diff_slices_deadline};

/// The lines of conflicts that a reason names.
const NAMED_CONFLICTS: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Choice {
    Ours,
    Theirs,
    Combined(Vec<u8>),
}

/// `None` is a path without a value. A conflict comes with its reason, and `resolution` decides it;
/// one that must fail is left as ours. The answer is worthless once `deadline` has passed.
pub fn choose(
    [base, ours, theirs]: &[Option<Value>; 3],
    resolution: Resolution,
    deadline: Instant,
) -> (Choice, Option<String>) {
    let whole = |reason: &str| {
        let choice = if resolution == Resolution::Theirs { Choice::Theirs } else { Choice::Ours };
        (choice, Some(reason.into()))
    };
    let (ours, theirs) = match (ours, theirs) {
        _ if theirs == ours => return (Choice::Ours, None),
        _ if ours == base => return (Choice::Theirs, None),
        (None, _) => return whole("the parent deleted it, and the fork changed it"),
        (_, None) => return whole("the fork deleted it, and the parent changed it"),
        (Some(ours), Some(theirs)) => (ours, theirs),
    };
    let texts = (base.as_ref().map_or(Some(""), Value::text), ours.text(), theirs.text());
    let (Some(base), Some(our_text), Some(their_text)) = texts else {
        return whole("both sides changed it, and bytes have no lines to combine");
    };
    if ours.format != theirs.format {
        return whole("both sides changed it, and one holds JSON and the other text");
    }
    let (text, conflicts) = combine([base, our_text, their_text], resolution, deadline);
    let more = if conflicts.len() > NAMED_CONFLICTS { " and more" } else { "" };
    let lines = conflicts.iter().take(NAMED_CONFLICTS).join(", ");
    let reason =
        (!conflicts.is_empty()).then(|| format!("both sides changed what was line {lines}{more}"));
    match text {
        _ if theirs.format.check("it", text.as_bytes()).is_err() => whole(
            reason.as_deref().unwrap_or("the edits of both sides together are no longer JSON"),
        ),
        _ if text.len() > ARTIFACT_BYTES => {
            whole("the edits of both sides together make it too large")
        }
        _ if text == our_text => (Choice::Ours, reason),
        _ if text == their_text => (Choice::Theirs, reason),
        _ => (Choice::Combined(text.into()), reason),
    }
}

/// Lines of the base that one side replaced, and where its own are.
struct Edit {
    side: usize,
    replaced: Range<usize>,
    added: Range<usize>,
}

/// The text, and the line of the base at which each conflict starts.
///
/// The library's own merge has no deadline. And like git it takes edits of neighbouring lines for a
/// conflict, such as two agents' rows in a table.
fn combine(texts: [&str; 3], resolution: Resolution, deadline: Instant) -> (String, Vec<usize>) {
    let [base, sides @ ..] = &texts.map(str::tokenize_lines);
    let edits = sides.iter().enumerate().map(|(side, lines)| {
        let steps = capture_diff_slices_deadline(Algorithm::Myers, base, lines, Some(deadline));
        let changes = steps.into_iter().filter(|it| it.tag() != DiffTag::Equal);
        changes.map(move |it| Edit { side, replaced: it.old_range(), added: it.new_range() })
    });
    let grows = |it: &Edit| it.added.len() > it.replaced.len();
    let ends_mid_line = |it: &Edit| {
        sides[it.side][it.added.clone()].last().is_some_and(|it| !it.ends_with_newline())
    };
    // Edits that only meet stay apart, unless nothing says whose new lines come first.
    let touch = |a: &Edit, b: &Edit| {
        b.replaced.start < a.replaced.end
            || b.replaced.start == a.replaced.end && (grows(a) && grows(b) || ends_mid_line(a))
    };
    let mut edits = edits
        .kmerge_by(|a, b| (a.replaced.start, a.replaced.end) < (b.replaced.start, b.replaced.end))
        .peekable();
    let (mut lines, mut conflicts, mut done) = (Vec::<&str>::new(), Vec::new(), 0);
    while let Some(first) = edits.next() {
        let (start, mut group) = (first.replaced.start, vec![first]);
        // The edit that reaches furthest is kept last.
        while let Some(next) = edits.next_if(|it| group.last().is_some_and(|last| touch(last, it)))
        {
            let is_within = group.last().is_some_and(|last| next.replaced.end < last.replaced.end);
            group.insert(group.len() - usize::from(is_within), next);
        }
        let end = group.last().map_or(start, |it| it.replaced.end);
        let [ours, theirs] = [0, 1].map(|side| {
            let mut own = group.iter().filter(|it| it.side == side);
            let (first, last) = (own.next()?, own.next_back());
            let last = last.unwrap_or(first);
            Some(
                &sides[side][first.added.start - (first.replaced.start - start)
                    ..last.added.end + (end - last.replaced.end)],
            )
        });
        conflicts.extend(ours.zip(theirs).filter(|(a, b)| a != b).map(|_| start + 1));
        let chosen =
            if resolution == Resolution::Theirs { theirs.or(ours) } else { ours.or(theirs) };
        lines.extend(base[done..start].iter().chain(chosen.unwrap_or_default()));
        done = end;
    }
    lines.extend(&base[done..]);
    (lines.concat(), conflicts)
}

#[cfg(test)]
mod tests {
    use blackboard_proto::Format;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn later() -> Instant {
        Instant::now() + std::time::Duration::from_secs(3600)
    }

    /// A space stands for the end of a line.
    fn merged(texts: [&str; 3], resolution: Resolution) -> (String, bool) {
        let values = texts.map(|it| Some(Value::from(it.replace(' ', "\n"))));
        let (choice, conflict) = choose(&values, resolution, later());
        let text = match choice {
            Choice::Ours => texts[1].into(),
            Choice::Theirs => texts[2].into(),
            Choice::Combined(text) => String::from_utf8(text).unwrap().replace('\n', " "),
        };
        (text, conflict.is_some())
    }

    #[test]
    fn edits_to_different_lines_combine_even_side_by_side() {
        for (ours, theirs, both) in [
            ("A b c d ", "a b c D ", "A b c D "),
            ("A b C d ", "a B c D ", "A B C D "),
            ("a c d ", "a b C d ", "a C d "),
            ("a B c d ", "a b x c d ", "a B x c d "),
            ("a B c d ", "a x b c d ", "a x B c d "),
            ("a B c D ", "A B c d ", ""),
            ("A b c d x ", "a b c d x ", "A b c d x "),
        ] {
            for texts in [["a b c d ", ours, theirs], ["a b c d ", theirs, ours]] {
                let (text, conflicts) = merged(texts, Resolution::Fail);
                assert_eq!(if conflicts { "" } else { &text }, both, "{texts:?}");
            }
        }
    }

    #[test]
    fn a_resolution_decides_only_the_lines_in_conflict() {
        for (texts, as_ours, as_theirs) in [
            (["a b c d e ", "A b o d e ", "a b t d E "], "A b o d E ", "A b t d E "),
            (["a ", "a o ", "a t "], "a o ", "a t "),
            (["a b ", "A x b ", "a x b "], "A x b ", "a x b "),
            (["a b ", "a b", "a b c "], "a b", "a b c "),
        ] {
            assert_eq!(merged(texts, Resolution::Ours), (as_ours.into(), true));
            assert_eq!(merged(texts, Resolution::Theirs), (as_theirs.into(), true));
        }
    }

    #[test]
    fn one_edit_alone_or_twice_is_kept_whole_and_the_two_sides_are_treated_alike() {
        let mut dice = StdRng::seed_from_u64(1);
        for _ in 0..20_000 {
            let mut text = || {
                String::from_iter(
                    (0..dice.random_range(0..14))
                        .map(|_| ['a', 'b', '\n', '\n'][dice.random_range(0..4)]),
                )
            };
            let (base, one, other) = (text(), text(), text());
            let merge =
                |ours, theirs, resolution| combine([&base, ours, theirs], resolution, later());
            assert_eq!(merge(&one, &base, Resolution::Theirs), (one.clone(), vec![]));
            assert_eq!(merge(&one, &one, Resolution::Fail), (one.clone(), vec![]));
            assert_eq!(
                merge(&one, &other, Resolution::Ours),
                merge(&other, &one, Resolution::Theirs)
            );
        }
    }

    #[test]
    fn json_that_would_break_and_bytes_are_taken_whole() {
        let all =
            |format, texts: [&str; 3]| texts.map(|it| Some(Value { format, content: it.into() }));
        let apart = all(Format::Json, ["[\n\n\n\n]", "[\n1\n\n\n]", "[\n\n\n2\n]"]);
        for values in [apart, all(Format::Bytes, ["a\n\nb", "A\n\nb", "a\n\nB"])] {
            assert!(matches!(
                choose(&values, Resolution::Theirs, later()),
                (Choice::Theirs, Some(_))
            ));
        }
    }
}
