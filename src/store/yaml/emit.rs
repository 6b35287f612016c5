//! Writing YAML that is easy to read and that every parser reads alike.
//!
//! Fields keep their order, long text is a block, and a string is quoted wherever a YAML 1.1 parser
//! would take it for another type. The output is a stored format: equal records must give equal
//! bytes in every release.

use serde_yaml::{Mapping, Number, Value};

/// A single line of text with more characters than this gets a block to itself.
const LONG_LINE: usize = 100;
/// Parsers look no further than this for the colon after a key.
const MAX_IMPLICIT_KEY_BYTES: usize = 1024;
/// Words that YAML 1.1 reads as a boolean, a null or a number, in any case.
const RESERVED_WORDS: [&str; 12] = [
    "y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity",
];

pub fn to_text(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, 0, Position::Start);
    out
}

/// What comes just before a value on its line.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// Nothing, or the `- ` of a list. A list or map can start right here.
    Start,
    /// The colon after a key. A list or map starts on the next line.
    AfterKey,
}

/// Writes a value and ends its last line. `indent` is for the lines that the value itself starts.
fn write_value(out: &mut String, value: &Value, indent: usize, position: Position) {
    match value {
        Value::Mapping(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_entry(out, index, indent, position);
                write_key(out, key, indent);
                write_value(out, value, indent + 2, Position::AfterKey);
            }
        }
        Value::Sequence(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_entry(out, index, indent, position);
                out.push_str("- ");
                write_value(out, item, indent + 2, Position::Start);
            }
        }
        _ => {
            if position == Position::AfterKey {
                out.push(' ');
            }
            write_leaf(out, value, indent);
        }
    }
}

/// Moves to where the entry with this index of a list or map begins.
fn start_entry(out: &mut String, index: usize, indent: usize, position: Position) {
    if index == 0 {
        if position == Position::Start {
            return;
        }
        out.push('\n');
    }
    write_indent(out, indent);
}

fn write_indent(out: &mut String, indent: usize) {
    out.extend(std::iter::repeat_n(' ', indent));
}

/// Writes a key and its colon. A very long key takes YAML's explicit form: `? key`, and then the
/// colon on a line of its own.
fn write_key(out: &mut String, key: &Value, indent: usize) {
    let key = one_line(key);
    if key.len() > MAX_IMPLICIT_KEY_BYTES {
        out.extend(["? ", &key, "\n"]);
        write_indent(out, indent);
    } else {
        out.push_str(&key);
    }
    out.push(':');
}

fn write_leaf(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::String(text) if indent > 0 && suits_a_block(text) => {
            out.push_str("|-\n");
            for line in text.split('\n') {
                if !line.is_empty() {
                    write_indent(out, indent);
                }
                out.extend([line, "\n"]);
            }
        }
        _ => out.extend([&one_line(value), "\n"]),
    }
}

/// Any value on one line.
fn one_line(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number_text(number),
        Value::String(text) if needs_no_quotes(text) => text.clone(),
        Value::String(text) => quoted(text),
        Value::Sequence(items) => {
            let items: Vec<String> = items.iter().map(in_brackets).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Mapping(entries) => one_line_map(entries),
        Value::Tagged(tagged) => format!("{} {}", tagged.tag, in_brackets(&tagged.value)),
    }
}

fn one_line_map(entries: &Mapping) -> String {
    let entries: Vec<String> = entries
        .iter()
        .map(|(key, value)| format!("{}: {}", in_brackets(key), in_brackets(value)))
        .collect();
    format!("{{{}}}", entries.join(", "))
}

/// A value inside `[]` or `{}`, where more characters are special and so every string is quoted.
fn in_brackets(value: &Value) -> String {
    match value.as_str() {
        Some(text) => quoted(text),
        None => one_line(value),
    }
}

/// A float is written without an exponent, because YAML 1.1 reads `1e-7` as a string.
fn number_text(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() && float.is_finite() => {
            if float.fract() == 0.0 {
                format!("{float:.1}")
            } else {
                float.to_string()
            }
        }
        _ => number.to_string(),
    }
}

/// Whether a character needs no escape. The others are line breaks to YAML 1.1, or can disguise
/// text in `git show`.
fn is_safe(c: char) -> bool {
    let is_separator_or_direction_mark =
        matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_byte_order_mark_or_invalid = matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    !c.is_control() && !is_separator_or_direction_mark && !is_byte_order_mark_or_invalid
}

/// Whether a text is long enough for a block, and a block would keep it exactly.
fn suits_a_block(text: &str) -> bool {
    (text.contains('\n') || text.chars().count() > LONG_LINE)
        && text.trim() == text
        && text.chars().all(|c| is_safe(c) || c == '\n' || c == '\t')
        && text.split('\n').all(|line| line.trim_end() == line)
}

/// Only text that starts with a letter goes unquoted, so no list of number and date forms is
/// needed.
fn needs_no_quotes(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text.chars().all(is_safe)
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.contains(": ")
        && !text.contains(" #")
        && !RESERVED_WORDS
            .iter()
            .any(|it| it.eq_ignore_ascii_case(text))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            safe if is_safe(safe) => out.push(safe),
            other => out.push_str(&format!("\\u{:04x}", u32::from(other))),
        }
    }
    out.push('"');
    out
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{Just, ProptestConfig, Strategy, any, prop};
    use proptest::test_runner::RngSeed;
    use proptest::{prop_assert_eq, prop_oneof, proptest};
    use serde_yaml::Value;

    use super::to_text;
    use crate::store::yaml::{events, from_bytes};

    /// Strings made of the pieces that mean something to YAML.
    fn text() -> impl Strategy<Value = String> {
        const PIECES: &str = "a|no|null|1|.5| |  |\n|\n\n|\t|\r|:|: |\
            #| #|- |---|...|'|\"|\\|*|&|!|[|{|>|%|深|\u{85}|\u{a0}|\u{2028}|\u{feff}";
        let piece = prop_oneof![
            12 => prop::sample::select(PIECES.split('|').map(str::to_owned).collect::<Vec<_>>()),
            3 => Just("word".to_owned()),
            1 => Just("long".repeat(255)),
            1 => any::<char>().prop_map(String::from),
        ];
        prop::collection::vec(piece, 0..6).prop_flat_map(|pieces| {
            let text = pieces.concat();
            prop::sample::select(vec![format!("a{text}"), format!("a\n{text}b"), text])
        })
    }

    fn value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            8 => text().prop_map(Value::from),
            1 => Just(Value::Null),
            1 => any::<bool>().prop_map(Value::from),
            1 => any::<i64>().prop_map(Value::from),
            1 => (-1e9..1e9).prop_map(|float: f64| Value::from(float)),
        ];
        leaf.prop_recursive(3, 16, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Sequence),
                prop::collection::vec((text().prop_map(Value::from), inner), 0..4)
                    .prop_map(|entries| Value::Mapping(entries.into_iter().collect())),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_written_reads_back_the_same(value in value()) {
            let record = Value::Mapping([("field".into(), value)].into_iter().collect());
            let text = to_text(&record);
            prop_assert_eq!(from_bytes::<Value>(text.as_bytes()), Ok(record), "{}", text);
        }
    }

    #[test]
    fn strings_are_quoted_only_where_another_reader_would_see_another_type() {
        for text in [
            "no",
            "On",
            "y",
            "12:30",
            "2026-01-01",
            "1e3",
            "0o7",
            "~",
            "=",
            "<<",
            ".inf",
        ] {
            assert_eq!(to_text(&text.into()), format!("\"{text}\"\n"));
        }
        for text in ["深色模式", "src/**", "nothing"] {
            assert_eq!(to_text(&text.into()), format!("{text}\n"));
        }
        assert_eq!(to_text(&vec!["a\n\n  b"].into()), "- |-\n  a\n\n    b\n");
    }

    fn map(key: &str, value: Value) -> Value {
        Value::Mapping([(key.into(), value)].into_iter().collect())
    }

    #[test]
    fn a_key_of_any_length_reads_back() {
        for length in [340, 341, 342, 511, 512, 1022, 1023, 1024, 1025, 1100] {
            for letter in ["k", "1", "深", "\""] {
                let key = letter.repeat(length);
                let nested = map(&key, vec![map(&key, "two\nlines".into())].into());
                let record = map(&key, map("data", nested));
                let text = to_text(&record);
                assert_eq!(from_bytes(text.as_bytes()), Ok(record), "{length} {letter}");
                assert_eq!(events(&text, |_, _| Ok(())), Ok(()), "{length} {letter}");
            }
        }
    }

    #[test]
    fn only_a_key_that_no_parser_would_find_takes_the_explicit_form() {
        let longest = "k".repeat(1024);
        assert_eq!(to_text(&map(&longest, 1.into())), format!("{longest}: 1\n"));

        let too_long = "k".repeat(1025);
        assert!(from_bytes::<Value>(format!("{too_long}: 1\n").as_bytes()).is_err());
        assert_eq!(
            to_text(&map(&too_long, 1.into())),
            format!("? {too_long}\n: 1\n")
        );
    }
}
