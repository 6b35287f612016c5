//! What the records' serde forms share.
//!
//! A record has two forms. The state and `--json` hold text. The store's binary cache, which serde
//! calls not "human readable", holds ids and times as numbers, which are quicker to read.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error, Visitor};

use crate::model::Invalid;

/// For `skip_serializing_if`: stored files leave defaults out.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Deserialises a string through a function that may refuse it.
pub(super) fn from_text<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, Invalid>,
) -> Result<T, D::Error> {
    deserializer.deserialize_str(ScalarVisitor {
        parse,
        from_number: None,
    })
}

/// Like [`from_text`], for a type that the binary cache holds as a number.
pub(super) fn from_text_or_number<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: fn(&str) -> Result<T, Invalid>,
    from_number: fn(u64) -> T,
) -> Result<T, D::Error> {
    deserializer.deserialize_any(ScalarVisitor {
        parse,
        from_number: Some(from_number),
    })
}

struct ScalarVisitor<T> {
    parse: fn(&str) -> Result<T, Invalid>,
    from_number: Option<fn(u64) -> T>,
}

impl<T> Visitor<'_> for ScalarVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        (self.parse)(text).map_err(E::custom)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        match self.from_number {
            Some(from_number) => Ok(from_number(number)),
            None => Err(E::custom("expected a string")),
        }
    }
}
