//! The message of a commit that loopx makes on the project's own branch.

use crate::model::{AgentId, TodoId, TurnId, clip, printable};

const WIDTH: usize = 72;

/// Which work a commit holds.
pub struct Trailers<'a> {
    pub todo: TodoId,
    pub turn: TurnId,
    pub agent: &'a AgentId,
}

/// A message whose subject is the start of `title`. The body has the whole title if that was cut,
/// and then `detail`.
pub fn of(title: &str, detail: Option<&str>, trailers: &Trailers) -> String {
    let title = printable(title.trim());
    let subject = subject_of(&title);
    let mut paragraphs = vec![subject.clone()];
    if subject != title.trim_end_matches('.') {
        paragraphs.push(wrapped(&title));
    }
    if let Some(detail) = detail
        .map(str::trim)
        .filter(|it| !it.is_empty() && *it != title)
    {
        paragraphs.push(wrapped(&printable(detail)));
    }
    let Trailers { todo, turn, agent } = trailers;
    paragraphs.push(format!(
        "Loopx-Todo: {todo}\nLoopx-Turn: {turn}\nLoopx-Agent: {agent}\n"
    ));
    paragraphs.join("\n\n")
}

/// The first sentence. If that is too long, it is cut at its last clause or word that fits.
pub fn subject_of(title: &str) -> String {
    let line = title.lines().next().unwrap_or_default();
    let mut sentence_ends = line.match_indices(". ").map(|(at, _)| at);
    let ends_a_sentence = |at: &usize| line[at + 2..].starts_with(char::is_uppercase);
    let sentence = &line[..sentence_ends.find(ends_a_sentence).unwrap_or(line.len())];
    let sentence = sentence.trim().trim_end_matches('.');
    let Some((limit, _)) = sentence.char_indices().nth(WIDTH) else {
        return sentence.to_owned();
    };
    let fits = &sentence[..limit];
    let clause_end = [", ", "; ", ": ", " ("]
        .iter()
        .filter_map(|mark| fits.rfind(mark))
        .max();
    match clause_end.filter(|at| *at >= WIDTH / 3).or(fits.rfind(' ')) {
        Some(end) => fits[..end].trim_end().to_owned(),
        None => clip(sentence, WIDTH).into_owned(),
    }
}

/// Breaks long lines between words. A line that git's tools would take for the end of the message,
/// or for a comment, is indented.
fn wrapped(text: &str) -> String {
    let mut lines: Vec<String> = vec![];
    for given in text.lines() {
        let mut line = String::new();
        for word in given.trim_end().split_inclusive(' ') {
            if !line.is_empty() && line.chars().count() + word.trim_end().chars().count() > WIDTH {
                lines.push(std::mem::take(&mut line));
            }
            line += word;
        }
        lines.push(line);
    }
    for line in &mut lines {
        line.truncate(line.trim_end().len());
        let marks = ["---", "#", "diff -", "Index: ", "Loopx-", "Signed-off-by"];
        if marks.iter().any(|mark| line.starts_with(mark)) {
            line.insert_str(0, "  ");
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::{subject_of, wrapped};

    #[test]
    fn a_subject_is_one_whole_phrase_that_fits() {
        let long = "Teach the parser to read dates with a time zone";
        for (title, subject) in [
            ("Add a test.", "Add a test"),
            ("Add a test. Then run it", "Add a test"),
            ("Read e.g. dates\nand more", "Read e.g. dates"),
            (
                &format!("{long}, such as those that the exporter writes"),
                long,
            ),
            (
                &format!("{long} and with fractions of a microsecond"),
                &format!("{long} and with fractions of a"),
            ),
        ] {
            assert_eq!(subject_of(title), subject);
        }
        assert_eq!(subject_of(&"字".repeat(100)).chars().count(), 72);
    }

    #[test]
    fn a_body_is_wrapped_and_cannot_end_the_message_early() {
        let text = format!("{}end\n---\n# Notes", "word ".repeat(15));
        let expected = format!("{}word\nword end\n  ---\n  # Notes", "word ".repeat(13));
        assert_eq!(wrapped(&text), expected);
    }
}
