//! Turning a file's bytes into text.
//!
//! A byte-order mark says whether the file is UTF-8 or UTF-16, and a file without one is UTF-8.
//! Nothing is guessed or repaired: anything else is refused, with its cause.

use encoding_rs::{Encoding, UTF_8};

use crate::model::Invalid;

/// The text of a file, without its byte-order mark, and with `\n` for each CRLF or CR.
pub fn decode(bytes: &[u8]) -> Result<String, Invalid> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    // This comes first because UTF-16 without a mark is often malformed as UTF-8 too.
    if text.contains('\0') {
        return Err(Invalid::new(
            "it has NUL bytes, as UTF-16 without a byte-order mark and binary files do; \
             save it as UTF-8",
        ));
    }
    if is_malformed && encoding == UTF_8 {
        let line = line_after(&bytes[..Encoding::utf8_valid_up_to(bytes)]);
        return Err(Invalid(format!(
            "line {line} is not UTF-8; save the file as UTF-8"
        )));
    }
    if is_malformed {
        return Err(Invalid::new("it is damaged UTF-16; save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The number of the line that the byte after these is on.
fn line_after(bytes: &[u8]) -> usize {
    1 + bytes.iter().filter(|byte| **byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::decode;

    const TEXT: &str = "- Survey\n- 样式 🙂\n";

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn a_mark_and_any_line_ending_read_like_a_clean_file() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = TEXT.replace('\n', ending);
            let marked = format!("\u{feff}{text}");
            let files = [
                text.into_bytes(),
                utf16(&marked, u16::to_le_bytes),
                utf16(&marked, u16::to_be_bytes),
                marked.into_bytes(),
            ];
            for bytes in files {
                assert_eq!(decode(&bytes).as_deref(), Ok(TEXT), "{bytes:?}");
            }
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_cause() {
        let cases: [(&[u8], &str); 7] = [
            (
                &utf16(TEXT, u16::to_le_bytes),
                "UTF-16 without a byte-order mark",
            ),
            (
                &utf16("- a", u16::to_be_bytes),
                "UTF-16 without a byte-order mark",
            ),
            (b"- a\n\0\0", "NUL bytes"),
            (b"\xff\xfea\0b", "damaged UTF-16"),
            (b"\xff\xfe\x3d\xd8a\0", "damaged UTF-16"),
            (b"- a\r\n- caf\xe9\r\n", "line 2 is not UTF-8"),
            (b"\xef\xbb\xbf- a\n- \xff", "line 2 is not UTF-8"),
        ];
        for (bytes, cause) in cases {
            let message = decode(bytes).unwrap_err().0;
            assert!(message.contains(cause), "{message}");
            assert!(message.contains("as UTF-8"), "{message}");
        }
    }
}
