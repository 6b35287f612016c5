//! Fills in a command's template from the arguments of a call.

use clap::ArgMatches;
use clap::parser::ValueSource;

use crate::cli::released_keys::templates::{COMMANDS, GLOBAL_OPTIONS, PARTS};
use crate::cli::released_keys::values;

/// The release's text for a call. None if the command has no template, or if the call gives an
/// argument that the template lacks.
pub fn spell(matches: &ArgMatches) -> Option<String> {
    let mut words = vec![];
    let mut given = given_ids(matches);
    let mut arguments = matches;
    while let Some((word, inner)) = arguments.subcommand() {
        words.push(word);
        given.extend(given_ids(inner));
        arguments = inner;
    }
    let mut filler = Filler {
        arguments,
        known_ids: GLOBAL_OPTIONS.to_vec(),
    };
    let text = filler.fill(find(COMMANDS, &words.join(" "))?)?;
    if given.iter().any(|id| !filler.known_ids.contains(id)) {
        return None;
    }
    Some(text)
}

fn find(table: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    let (_, template) = table.iter().find(|(key, _)| *key == name)?;
    Some(template)
}

/// The ids of the arguments that the caller gave at one level of the command.
fn given_ids(matches: &ArgMatches) -> Vec<&str> {
    let is_default = |id: &str| matches.value_source(id) == Some(ValueSource::DefaultValue);
    // clap lists groups of arguments too. Their values are the ids of their members.
    let is_group = |id: &str| matches.try_get_many::<clap::Id>(id).is_ok();
    let ids = matches.ids().map(clap::Id::as_str);
    ids.filter(|id| !is_default(id) && !is_group(id)).collect()
}

struct Filler<'a> {
    /// The arguments of the innermost subcommand.
    arguments: &'a ArgMatches,
    /// The global options, and each argument that a hole has named so far.
    known_ids: Vec<&'static str>,
}

impl Filler<'_> {
    fn fill(&mut self, template: &'static str) -> Option<String> {
        let mut text = String::new();
        let mut rest = template;
        while let Some((before, from_hole)) = rest.split_once('<') {
            let (hole, after) = from_hole.split_once('>')?;
            text += before;
            text += &self.fill_hole(hole)?;
            rest = after;
        }
        Some(text + rest)
    }

    fn fill_hole(&mut self, hole: &'static str) -> Option<String> {
        let Some((id, kind)) = hole.split_once(' ') else {
            return self.fill(find(PARTS, hole)?);
        };
        self.known_ids.push(id);
        let mut spelled = vec![];
        if let Ok(Some(raw_values)) = self.arguments.try_get_raw(id) {
            for raw in raw_values {
                spelled.push(values::of_kind(kind.trim_end_matches(['?', '*']), raw)?);
            }
        }
        if kind.ends_with('*') {
            return Some(values::list(spelled));
        }
        if spelled.len() > 1 {
            // The release took this argument once only.
            return None;
        }
        if kind.ends_with('?') {
            return Some(values::option(spelled.pop()));
        }
        spelled.pop()
    }
}

#[cfg(test)]
mod tests {
    use clap::{Arg, ArgAction, Command};

    use super::spell;

    /// Spells a line for a parser whose `conflict clear` has gained two options.
    fn spell_with_new_options(line: &str) -> Option<String> {
        let clear = Command::new("clear")
            .arg(Arg::new("id"))
            .arg(Arg::new("force").long("force").action(ArgAction::SetTrue))
            .arg(Arg::new("depth").long("depth").default_value("1"));
        let parser = Command::new("loopx")
            .subcommand(Command::new("conflict").subcommand(clear))
            .subcommand(Command::new("later"));
        spell(&parser.get_matches_from(line.split(' ')))
    }

    #[test]
    fn a_new_option_that_is_not_given_changes_nothing() {
        assert_eq!(
            spell_with_new_options("loopx conflict clear 00000000000000f").unwrap(),
            "Conflict(Clear { id: Some(Prefix { lowest: ConflictId(240), digits: 15 }) })"
        );
    }

    #[test]
    fn a_call_that_the_release_could_not_parse_has_no_text() {
        for line in [
            "loopx conflict clear --force",
            "loopx conflict clear --depth 2",
            "loopx later",
        ] {
            assert_eq!(spell_with_new_options(line), None, "{line}");
        }
    }
}
