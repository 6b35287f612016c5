//! Tells words, and the names that code makes of them, from random characters.

/// What joins words in a name, a path, a type or an expression.
const JOINERS: &str = "_-./:<>[]{}*?";
/// Nearly every word is shorter than this, and nearly every key is longer.
const MAX_WORD_LETTERS: usize = 15;
/// As in a year or a version.
const MAX_NUMBER_DIGITS: usize = 4;
/// As in `sha256` or `i18n`.
const MAX_TERM_CHARS: usize = 6;
/// Those that often start a name, as in `base64Encoded`.
const TERMS: [&str; 6] = ["base64", "md5", "oauth2", "sha1", "sha256", "utf8"];

/// Whether a text is words that are joined as in `refresh_flow`, `Option<String>` or `apiKey`. It
/// may have short numbers, and one term such as `sha256`.
pub fn is_made_of_words(text: &str) -> bool {
    let mut terms = 0;
    for part in text.split(|c| JOINERS.contains(c)) {
        let rest = TERMS.iter().find_map(|term| part.strip_prefix(term));
        if is_short_number(part) || is_camel_case(rest.unwrap_or(part)) {
            continue;
        }
        if part.len() > MAX_TERM_CHARS || !part.bytes().all(|it| it.is_ascii_alphanumeric()) {
            return false;
        }
        terms += 1;
    }
    terms <= 1
}

fn is_short_number(part: &str) -> bool {
    part.len() <= MAX_NUMBER_DIGITS && part.bytes().all(|it| it.is_ascii_digit())
}

/// One word, or several that each start with a capital. Random letters have far more capitals.
fn is_camel_case(part: &str) -> bool {
    if !part.chars().all(char::is_alphabetic) {
        return false;
    }
    let capitals = part.matches(char::is_uppercase).count();
    if capitals == part.len() {
        return capitals <= MAX_WORD_LETTERS;
    }
    let mut words = part.split(char::is_uppercase);
    capitals <= part.len().div_ceil(4) && words.all(|word| word.len() <= MAX_WORD_LETTERS)
}
