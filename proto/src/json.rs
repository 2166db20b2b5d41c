//! JSON payloads travel as text, so that big integers, key order and escapes survive.

use serde::de::IgnoredAny;

use crate::{Code, Error, limits::JSON_DEPTH};

/// Checks that `text` is one JSON value within the limit of nesting. `what` names it in the error.
pub fn check(what: &str, text: &str) -> Result<(), Error> {
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|cause| Error::new(Code::Invalid, format!("{what} is not JSON: {cause}")))?;
    if nests_too_deep(text) {
        let message = format!("{what} nests more than {JSON_DEPTH} deep; flatten it");
        return Err(Error::new(Code::TooLarge, message));
    }
    if has_lone_surrogate(text) {
        let message = format!(
            "{what} has a \\u escape for half a character, which most readers refuse; replace it"
        );
        return Err(Error::new(Code::Invalid, message));
    }
    Ok(())
}

/// Removes the white space between the tokens of valid JSON, and changes nothing else.
pub fn compact(text: &str) -> String {
    // Counting is vectorised.
    if text.bytes().filter(|&byte| byte <= b' ').count() == 0 {
        return text.into();
    }
    let kept = characters(text).filter(|&(c, quoted)| quoted || !c.is_ascii_whitespace());
    kept.map(|(c, _)| c).collect()
}

/// About how many values a text holds, without parsing it.
pub fn count_values(text: &[u8]) -> usize {
    let text = String::from_utf8_lossy(text);
    characters(&text).filter(|it| matches!(it, (',' | '[' | '{', false))).count()
}

fn nests_too_deep(text: &str) -> bool {
    // Counting is vectorised, and settles nearly every payload.
    if text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= JSON_DEPTH {
        return false;
    }
    let mut depth = 0;
    characters(text).any(|character| {
        match character {
            ('[' | '{', false) => depth += 1,
            (']' | '}', false) => depth -= 1,
            _ => {}
        }
        depth > JSON_DEPTH
    })
}

/// `text` is valid JSON, so each backslash starts a whole escape.
fn has_lone_surrogate(mut text: &str) -> bool {
    let unit = |escape: &str| u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok();
    while let Some(start) = text.find('\\') {
        let escape = &text[start..];
        text = match unit(escape) {
            Some(0xd800..0xdc00) if matches!(unit(&escape[6..]), Some(0xdc00..0xe000)) => {
                &escape[12..]
            }
            Some(0xd800..0xe000) => return true,
            _ => &escape[2..],
        };
    }
    false
}

/// Each character, and whether it lies within a string.
fn characters(text: &str) -> impl Iterator<Item = (char, bool)> {
    let (mut quoted, mut escaped) = (false, false);
    text.chars().map(move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        (c, quoted)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    #[test]
    fn nesting_is_limited_outside_strings_only() {
        assert_eq!(check("it", &nested(64)), Ok(()));
        assert_eq!(check("it", &nested(65)).unwrap_err().code(), Code::TooLarge);
        assert_eq!(check("it", &nested(400_000)).unwrap_err().code(), Code::TooLarge);
        assert_eq!(check("it", &format!(r#"["\\", "\"{}"]"#, "[".repeat(99))), Ok(()));
        assert_eq!(check("it", &format!("[{}[]]", "[],".repeat(99))), Ok(()));
    }

    #[test]
    fn anything_but_one_value_is_invalid() {
        for text in ["", "{", "{'a': 1}", "1 2", "[1,]", "NaN", "\u{feff}1", "\"\n\""] {
            assert_eq!(check("it", text).unwrap_err().code(), Code::Invalid, "{text:?}");
        }
    }

    #[test]
    fn half_a_character_is_invalid() {
        assert_eq!(check("it", r#"["\ud83d\uDE00", "\\ud800", "\u00e9"]"#), Ok(()));
        for text in [r#""\ud800""#, r#""\ude00\ud83d""#, r#"{"\ud83d\n": 1}"#, r#""\\\udc00""#] {
            assert_eq!(check("it", text).unwrap_err().code(), Code::Invalid, "{text}");
        }
    }

    #[test]
    fn compacting_keeps_every_token() {
        let text = "{\r\n\t\"z\": 18446744073709551616,\n \"a b\": [1.50, \"\\\" é \\\\\", 2 ]\n}";
        assert_eq!(compact(text), r#"{"z":18446744073709551616,"a b":[1.50,"\" é \\",2]}"#);
    }
}
