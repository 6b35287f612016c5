//! Patterns over the worktree's paths, for write scopes and protected files.
//!
//! A glob starts at the top of the worktree, and takes in whatever is below a folder that it matches.

use std::str::FromStr;

use globset::{GlobBuilder, GlobSet};

use crate::model::{Change, Invalid, printable, serde_as_text, string_views};

const MAX_GLOB_CHARS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Glob(String);

string_views!(Glob);
serde_as_text!(Glob);

fn compile(pattern: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(pattern)
        .literal_separator(true)
        .backslash_escape(true)
        .build()
}

const WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

fn is_literal(segment: &str) -> bool {
    !segment.contains(WILDCARDS)
}

fn segment_matches(pattern: &str, name: &str) -> bool {
    // Brackets keep a literal meaning too: `app/[slug]` is a common folder name.
    pattern == name
        || (!is_literal(pattern)
            && compile(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name)))
}

/// Whether some name could match both. When unsure it says yes.
fn segments_meet(a: &str, b: &str) -> bool {
    fn ends(segment: &str) -> (&str, &str) {
        (
            segment.split(WILDCARDS).next().unwrap_or(""),
            segment.rsplit(WILDCARDS).next().unwrap_or(""),
        )
    }
    match (is_literal(a), is_literal(b)) {
        (true, _) => segment_matches(b, a),
        (_, true) => segment_matches(a, b),
        _ => {
            let ((a_start, a_end), (b_start, b_end)) = (ends(a), ends(b));
            (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
        }
    }
}

impl Glob {
    /// Without a closing `/**`, which every glob implies.
    fn stem(&self) -> &str {
        self.0.strip_suffix("/**").unwrap_or(&self.0)
    }

    /// Whether every path of `other` is one of ours. When unsure it says no.
    pub fn covers(&self, other: &Glob) -> bool {
        let (ours, theirs): (Vec<&str>, Vec<&str>) = (
            self.stem().split('/').collect(),
            other.stem().split('/').collect(),
        );
        // `reached[n]`: our segments so far can account for their first n.
        let mut reached: Vec<bool> = (0..=theirs.len()).map(|n| n == 0).collect();
        for segment in ours {
            let takes = |their: &str| match their {
                "**" => false,
                _ if is_literal(their) => segment_matches(segment, their),
                _ => segment == "*" || segment == their,
            };
            reached = (0..=theirs.len())
                .map(|n| {
                    if segment == "**" {
                        reached[..=n].contains(&true)
                    } else {
                        n > 0 && reached[n - 1] && takes(theirs[n - 1])
                    }
                })
                .collect();
        }
        reached.contains(&true)
    }

    /// Whether some path could be in both. When unsure it says yes.
    pub fn overlaps(&self, other: &Glob) -> bool {
        let spans_folders =
            |segment: &str| segment == "**" || segment.contains('{') != segment.contains('}');
        self.stem()
            .split('/')
            .zip(other.stem().split('/'))
            .take_while(|(a, b)| !spans_folders(a) && !spans_folders(b))
            .all(|(a, b)| segments_meet(a, b))
    }
}

impl FromStr for Glob {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let segments: Vec<&str> = text
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .collect();
        let pattern = if segments.is_empty() {
            "**".to_owned()
        } else {
            segments.join("/")
        };
        if text.is_empty()
            || text.starts_with(['/', '~', '!'])
            || segments.contains(&"..")
            || printable(text) != text
            || text.contains('\n')
        {
            return Err(Invalid::not(
                text,
                "a pattern inside the worktree, such as src/** or docs/*.md",
            ));
        }
        if pattern.chars().count() > MAX_GLOB_CHARS {
            return Err(Invalid(format!(
                "the pattern is longer than {MAX_GLOB_CHARS} characters"
            )));
        }
        match compile(&pattern) {
            Ok(_) => Ok(Self(pattern)),
            Err(error) => Err(Invalid::not(text, &format!("a pattern: {}", error.kind()))),
        }
    }
}

/// Globs compiled for matching many paths.
pub struct PathMatcher<'a> {
    globs: Vec<&'a Glob>,
    set: GlobSet,
}

impl<'a> PathMatcher<'a> {
    pub fn new(globs: impl IntoIterator<Item = &'a Glob>) -> Result<Self, Invalid> {
        let globs: Vec<&Glob> = globs.into_iter().collect();
        let compiled: Result<Vec<_>, _> = globs.iter().map(|glob| compile(glob.stem())).collect();
        let set = compiled
            .and_then(GlobSet::new)
            .map_err(|error| Invalid(format!("the path patterns cannot be used: {error}")))?;
        Ok(Self { globs, set })
    }

    pub fn matches(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        folders.chain([path]).any(|part| {
            self.set.is_match(part) || self.globs.iter().any(|glob| glob.stem() == part)
        })
    }

    /// A submodule's new commit may change anything in it, so it also meets the globs that point into it.
    pub fn is_touched_by(&self, change: &Change) -> bool {
        let points_into = |glob: &&Glob| {
            glob.strip_prefix(&*change.path)
                .is_some_and(|rest| rest.starts_with('/'))
        };
        self.matches(&change.path)
            || (change.is_of_submodule() && self.globs.iter().any(points_into))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn glob(text: &str) -> Glob {
        text.parse().unwrap()
    }

    #[test]
    fn a_glob_takes_in_what_is_below_it() {
        for (pattern, path, expected) in [
            ("src", "src/a/b.rs", true),
            ("./src/", "src/a.rs", true),
            ("src/**", "srcs/a.rs", false),
            ("*.md", "docs/a.md", false),
            ("**/*.md", "a.md", true),
            (".", "a/b", true),
            ("app/[slug]/**", "app/[slug]/page.tsx", true),
            ("{src,docs}/**", "docs/a", true),
        ] {
            assert_eq!(
                PathMatcher::new([&glob(pattern)]).unwrap().matches(path),
                expected,
                "{pattern} on {path}"
            );
        }
    }

    #[test]
    fn covering_and_overlapping() {
        for (a, b, covers, overlaps) in [
            ("src/**", "src/app.css", true, true),
            ("src", "src/ui/**", true, true),
            ("**", "**/*.md", true, true),
            ("src/ui/**", "src/**", false, true),
            ("src/**", "docs/**", false, false),
            ("src/*.css", "src/*.rs", false, false),
            ("src/*.css", "src/a.css", true, true),
            ("src/*.css", "src/**", false, true),
            ("**/*.md", "docs/*.md", true, true),
            ("src/a?", "src/a*", false, true),
        ] {
            assert_eq!(
                (glob(a).covers(&glob(b)), glob(a).overlaps(&glob(b))),
                (covers, overlaps),
                "{a} and {b}"
            );
        }
    }

    #[test]
    fn a_glob_cannot_leave_the_worktree() {
        assert!(
            ["../x", "/etc/**", "src/../..", "~/x", "", "a{b"]
                .iter()
                .all(|text| text.parse::<Glob>().is_err())
        );
    }
}
