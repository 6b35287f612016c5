//! JSON as JavaScript and Python write it.
//!
//! When they cut a text in the middle of an emoji, they write half of a surrogate pair, such as
//! `\ud83d`. That is valid JSON, and serde_json refuses it. Here it reads as U+FFFD.

use serde::de::DeserializeOwned;

const ESCAPE_BYTES: usize = r"\ud83d".len();

/// Parses what a host or an agent sent.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let mut bytes = text.as_bytes().to_vec();
    replace_lone_surrogates(&mut bytes);
    serde_json::from_slice(&bytes)
}

/// Writes `\ufffd` over each escape of a surrogate that has no partner.
pub fn replace_lone_surrogates(json: &mut [u8]) {
    let mut at = 0;
    while at < json.len() {
        if json[at] != b'\\' {
            at += 1;
            continue;
        }
        match (escape_at(json, at), escape_at(json, at + ESCAPE_BYTES)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 2 * ESCAPE_BYTES,
            (Some(0xd800..=0xdfff), _) => json[at..][..ESCAPE_BYTES].copy_from_slice(br"\ufffd"),
            // The second byte may be a backslash, which then starts no escape.
            _ => at += 2,
        }
    }
}

fn escape_at(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::parse_json;

    #[test]
    fn only_half_a_pair_is_replaced() {
        for (json, expected) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE42b""#, "\u{fffd}b"),
            (r#""\ud83d\ud83d\ude42""#, "\u{fffd}🙂"),
            (r#""\ud83d\u0041""#, "\u{fffd}A"),
            (r#""\\ud83d""#, r"\ud83d"),
        ] {
            assert_eq!(parse_json::<String>(json).unwrap(), expected);
        }
    }
}
