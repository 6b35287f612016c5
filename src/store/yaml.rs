//! YAML for people: stable order, readable text, and quotes wherever a YAML 1.1 reader would see another type.

use saphyr_parser::{Event, Parser};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_yaml::{Mapping, Value};

use crate::model::Invalid;

pub const MAX_DEPTH: usize = 32;
/// From here on, one line of text gets a block to itself.
const LONG_LINE: usize = 100;

pub fn to_value(record: &impl Serialize) -> Value {
    serde_yaml::to_value(record).expect("records have only string keys, and no fallible fields")
}

pub fn to_text(value: &Value) -> String {
    let mut out = String::new();
    emit(value, 0, true, &mut out);
    out
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Invalid> {
    let text = std::str::from_utf8(bytes).map_err(|_| Invalid::new("it is not UTF-8"))?;
    if text.trim().is_empty() {
        return Err(Invalid::new("it is empty"));
    }
    // Only a text with these characters can have an alias, or nest deeply in little space.
    if (text.contains('*') && text.contains('&'))
        || text.bytes().filter(|byte| b"[{".contains(byte)).count() > MAX_DEPTH
    {
        events(text, |_, _| Ok(()))?;
    }
    serde_yaml::from_str(text).map_err(|error| Invalid(error.to_string()))
}

/// Passes each event on with its line. Aliases and deep nesting, which can blow up a small file, are refused.
pub fn events(
    text: &str,
    mut each: impl FnMut(Event, usize) -> Result<(), Invalid>,
) -> Result<(), Invalid> {
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| syntax_fault(text, error.marker().line(), error.info()))?;
        let line = span.start.line();
        match event {
            Event::Alias(_) => {
                return Err(Invalid::new(
                    "YAML aliases are not supported; write the value out, or quote text that starts with *",
                )
                .at(format!("line {line}")));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if depth == MAX_DEPTH => {
                return Err(Invalid(format!(
                    "line {line}: it nests deeper than {MAX_DEPTH} levels"
                )));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            _ => {}
        }
        each(event, line)?;
    }
    Ok(())
}

/// The parser may blame the line before a tab, in words that do not say what to do.
fn syntax_fault(text: &str, line: usize, problem: &str) -> Invalid {
    let mut near = (1..).zip(text.lines()).skip(line.saturating_sub(1)).take(2);
    match near.find(|(_, text)| text.trim_start_matches(' ').starts_with('\t')) {
        Some((line, _)) => Invalid(format!(
            "line {line}: it is indented with a tab, and YAML needs spaces"
        )),
        None => Invalid(format!("line {line}: {problem}")),
    }
}

/// Copies into `new` the fields of a stored file that this version did not understand.
/// `known` is the stored file as this version would have written it.
pub fn keep_unknown(stored: &Value, known: &Value, new: &mut Value) {
    match (stored, known, new) {
        (Value::Mapping(stored), Value::Mapping(known), Value::Mapping(new)) => {
            for (key, value) in stored {
                match (known.get(key), new.get_mut(key)) {
                    (Some(known), Some(new)) => keep_unknown(value, known, new),
                    (None, Some(new)) => keep_unknown(value, &Value::Mapping(Mapping::new()), new),
                    (None, None) => drop(new.insert(key.clone(), value.clone())),
                    (Some(_), None) => {}
                }
            }
        }
        (Value::Sequence(stored), Value::Sequence(known), Value::Sequence(new)) => {
            for (stored, known) in stored
                .iter()
                .zip(known)
                .filter(|(stored, known)| stored != known)
            {
                new.iter_mut()
                    .filter(|item| *item == known)
                    .for_each(|item| *item = stored.clone());
            }
        }
        _ => {}
    }
}

/// `inline`: the cursor stands where the first entry of a collection can start.
fn emit(value: &Value, indent: usize, inline: bool, out: &mut String) {
    let start_entry = |index: usize, indent: usize, out: &mut String| {
        if index == 0 && !inline {
            out.push('\n');
        }
        if index > 0 || !inline {
            out.extend(std::iter::repeat_n(' ', indent));
        }
    };
    match value {
        Value::Mapping(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_entry(index, indent, out);
                out.push_str(&scalar(key));
                out.push(':');
                emit(value, indent + 2, false, out);
            }
        }
        Value::Sequence(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_entry(index, indent, out);
                out.push_str("- ");
                emit(item, indent + 2, true, out);
            }
        }
        _ => {
            out.push_str(if inline { "" } else { " " });
            match value {
                Value::String(text) if indent > 0 && fits_block(text) => {
                    out.push_str("|-\n");
                    text.split('\n').for_each(|line| {
                        out.push_str(&format!(
                            "{:1$}{line}\n",
                            "",
                            if line.is_empty() { 0 } else { indent }
                        ))
                    });
                }
                _ => out.extend([&scalar(value), "\n"]),
            }
        }
    }
}

/// Any value on one line.
fn scalar(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    let in_flow = |value: &Value| value.as_str().map_or_else(|| scalar(value), quoted);
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        // YAML 1.1 reads 1e-7 as a string.
        Value::Number(number) => match number
            .as_f64()
            .filter(|float| number.is_f64() && float.is_finite())
        {
            Some(float) if float.fract() == 0.0 => format!("{float:.1}"),
            Some(float) => float.to_string(),
            None => number.to_string(),
        },
        Value::String(text) if is_plain(text) => text.clone(),
        Value::String(text) => quoted(text),
        Value::Sequence(items) => format!("[{}]", joined(items.iter().map(in_flow).collect())),
        Value::Mapping(entries) => format!(
            "{{{}}}",
            joined(
                entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", in_flow(key), in_flow(value)))
                    .collect()
            )
        ),
        Value::Tagged(tagged) => format!("{} {}", tagged.tag, in_flow(&tagged.value)),
    }
}

/// Whether a character may stand as it is. The rest are line breaks to YAML 1.1, or harmful in `git show`.
fn is_safe(c: char) -> bool {
    !c.is_control()
        && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    (text.contains('\n') || text.chars().count() > LONG_LINE)
        && text.trim() == text
        && text.chars().all(|c| is_safe(c) || c == '\n' || c == '\t')
        && text.split('\n').all(|line| line.trim_end() == line)
}

/// Whatever starts with a digit or a sign is quoted, so that no list of number and date forms is needed.
fn is_plain(text: &str) -> bool {
    const OTHER_TYPES: [&str; 12] = [
        "y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity",
    ];
    text.starts_with(char::is_alphabetic)
        && text.chars().all(is_safe)
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.contains(": ")
        && !text.contains(" #")
        && !OTHER_TYPES
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text))
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if is_safe(c) => out.push(c),
            _ => out.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    out + "\""
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Strings made of the pieces that mean something to YAML.
    fn text() -> impl Strategy<Value = String> {
        const PIECES: &str = "a|no|null|1|.5| |  |\n|\n\n|\t|\r|:|: |#| #|- |---|...|'|\"|\\|*|&|!|[|{|>|%|深|\u{85}|\u{a0}|\u{2028}|\u{feff}";
        let piece = prop_oneof![
            12 => prop::sample::select(PIECES.split('|').map(str::to_owned).collect::<Vec<_>>()),
            3 => Just("word".to_owned()),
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
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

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
}
