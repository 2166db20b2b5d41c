//! What a merge makes of one path, from its value at the fork point and on each side.

use blackboard_proto::{Resolution, Value};
use itertools::Itertools;
use similar::{Algorithm, DiffTag, DiffableStr, MergeResolution, TextMerge, capture_diff_slices};

/// The lines of conflicts that a reason names.
const NAMED_CONFLICTS: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Choice {
    Ours,
    Theirs,
    Combined(Vec<u8>),
}

/// `None` is a path without a value. A conflict comes with its reason, and `resolution` decides it;
/// one that must fail is left as ours.
pub fn choose(
    [base, ours, theirs]: &[Option<Value>; 3],
    resolution: Resolution,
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
    let (text, conflicts) = combine(base, our_text, their_text, resolution);
    let more = if conflicts.len() > NAMED_CONFLICTS { " and more" } else { "" };
    let lines = conflicts.iter().take(NAMED_CONFLICTS).join(", ");
    let reason = (!conflicts.is_empty())
        .then(|| format!("both sides changed it at the parent's line {lines}{more}"));
    match text {
        _ if theirs.format.check("it", text.as_bytes()).is_err() => whole(
            reason.as_deref().unwrap_or("the edits of both sides together are no longer JSON"),
        ),
        _ if text == our_text => (Choice::Ours, reason),
        _ if text == their_text => (Choice::Theirs, reason),
        _ => (Choice::Combined(text.into()), reason),
    }
}

/// The text, and the line in ours at which each conflict starts.
fn combine(base: &str, ours: &str, theirs: &str, resolution: Resolution) -> (String, Vec<usize>) {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let [base, ours, theirs] = [base, ours, theirs].map(str::tokenize_lines);
    let (mut text, mut conflicts) = (String::new(), Vec::new());
    for region in merge.regions() {
        let (ours, theirs) = (&ours[region.ours_range()], &theirs[region.theirs_range()]);
        text += &match region.resolution() {
            MergeResolution::Theirs => theirs.concat(),
            MergeResolution::Conflict => interleave(&base[region.base_range()], ours, theirs)
                .unwrap_or_else(|| {
                    conflicts.push(region.ours_range().start + 1);
                    if resolution == Resolution::Theirs { theirs } else { ours }.concat()
                }),
            _ => ours.concat(),
        };
    }
    (text, conflicts)
}

/// The library, like git, takes edits of neighbouring lines for a conflict, such as two agents' rows
/// in a table. They combine here, unless both add lines at the place where they meet.
fn interleave(base: &[&str], ours: &[&str], theirs: &[&str]) -> Option<String> {
    let edits = [ours, theirs].into_iter().flat_map(|side| {
        let edits = capture_diff_slices(Algorithm::Myers, base, side).into_iter();
        edits
            .filter(|it| it.tag() != DiffTag::Equal)
            .map(|it| (it.old_range(), &side[it.new_range()]))
    });
    let (mut lines, mut done, mut grew) = (Vec::new(), 0, false);
    for (replaced, added) in edits.sorted_by_key(|(it, _)| (it.start, it.end)).dedup() {
        let grows = added.len() > replaced.len();
        if replaced.start < done || replaced.start == done && grew && grows {
            return None;
        }
        lines.extend(base[done..replaced.start].iter().chain(added));
        (done, grew) = (replaced.end, grows);
    }
    lines.extend(&base[done..]);
    let stay_apart = lines.iter().rev().skip(1).all(|it: &&str| it.ends_with_newline());
    stay_apart.then(|| lines.concat())
}

#[cfg(test)]
mod tests {
    use blackboard_proto::Format;

    use super::*;

    /// A space stands for the end of a line.
    fn merged(texts: [&str; 3], resolution: Resolution) -> (String, bool) {
        let values = texts.map(|it| Some(Value::from(it.replace(' ', "\n"))));
        let (choice, conflict) = choose(&values, resolution);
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
    fn json_that_would_break_and_bytes_are_taken_whole() {
        let all =
            |format, texts: [&str; 3]| texts.map(|it| Some(Value { format, content: it.into() }));
        let apart = all(Format::Json, ["[\n\n\n\n]", "[\n1\n\n\n]", "[\n\n\n2\n]"]);
        for values in [apart, all(Format::Bytes, ["a\n\nb", "A\n\nb", "a\n\nB"])] {
            assert!(matches!(choose(&values, Resolution::Theirs), (Choice::Theirs, Some(_))));
        }
    }
}
