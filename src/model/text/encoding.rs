//! Text files as people save them.

use crate::model::Invalid;

/// UTF-8 or UTF-16, with or without a mark, with any line endings. Other encodings are refused, not guessed.
pub fn decode(bytes: &[u8]) -> Result<String, Invalid> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
            .ok()
            .filter(|_| odd.is_empty());
        text.ok_or_else(|| Invalid::new("it is damaged UTF-16; save it as UTF-8"))
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let line = bytes[..error.utf8_error().valid_up_to()]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count()
                + 1;
            Invalid(format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?,
    };
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\0', '\x1a'])
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    if text.contains('\0') {
        Err(Invalid::new("it is not text; save it as UTF-8"))
    } else {
        Ok(without_colours(&text))
    }
}

/// Text that was saved from a terminal has colour codes, which would hide a list's markers.
fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or("").to_owned();
    for part in parts {
        match part
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
            .strip_prefix('m')
        {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b[", part]),
        }
    }
    plain
}
