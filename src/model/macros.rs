//! The macros that give words and strings their `Display`, `FromStr` and serde forms.

/// Defines an enum whose variants each have one spelling, the same in YAML, JSON and text.
///
/// `FromStr` is lenient: it ignores case, and takes `-` and `_` for the same. Serde is exact.
///
/// ```text
/// word_enum! {
///     /// What the light shows.
///     Light { Red = "red", FlashingAmber = "flashing_amber" }
/// }
/// ```
macro_rules! word_enum {
    (
        $(#[$meta:meta])*
        $name:ident { $($(#[$attr:meta])* $variant:ident = $word:literal),+ $(,)? }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$attr])* #[serde(rename = $word)] $variant),+
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::Invalid;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                let wanted = text.trim().replace('-', "_");
                for (word, variant) in [$(($word, Self::$variant)),+] {
                    if word.replace('-', "_").eq_ignore_ascii_case(&wanted) {
                        return Ok(variant);
                    }
                }
                Err($crate::model::Invalid::not(text, concat!("one of" $(, " ", $word)+)))
            }
        }
    };
}
pub(crate) use word_enum;

/// Makes each `struct Name(String)` read like a `&str`, and stores it as a plain string.
///
/// The type must have `fn checked(&str) -> Result<Self, Invalid>`, which deserialising calls.
macro_rules! string_newtypes {
    ($($name:ident),+) => {$(
        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.0)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::model::serde_support::from_text(deserializer, Self::checked)
            }
        }
    )+};
}
pub(super) use string_newtypes;
