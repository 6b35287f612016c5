//! Names on GitHub. Each is made only of characters that mean nothing to a shell, a URL or jq.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use crate::model::Invalid;

fn is_plain(word: &str) -> bool {
    !word.starts_with('-')
        && word.bytes().any(|b| b != b'.')
        && word
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

/// `[HOST/]OWNER/NAME`. With no host, gh chooses.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Repo {
    host: Option<String>,
    owner: String,
    name: String,
}

impl Repo {
    pub(super) fn endpoint(&self) -> String {
        format!("repos/{}/{}", self.owner, self.name)
    }

    pub(super) fn host_flag(&self) -> Option<String> {
        self.host.as_ref().map(|host| format!("--hostname={host}"))
    }

    pub(super) fn on_host_of(self, other: Option<&Repo>) -> Self {
        Self {
            host: other.and_then(|other| other.host.clone()),
            ..self
        }
    }

    /// Whether both have one owner and name, in any case and on whichever host.
    pub fn is(&self, other: &Repo) -> bool {
        self.endpoint().eq_ignore_ascii_case(&other.endpoint())
    }

    /// A branch of this repository.
    pub fn head(&self, branch: Branch) -> Head {
        Head {
            owner: self.owner.clone(),
            branch,
        }
    }
}

impl FromStr for Repo {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parts: Vec<&str> = text
            .trim()
            .trim_start_matches("https://")
            .trim_end_matches('/')
            .split('/')
            .collect();
        match &parts[..] {
            [host @ .., owner, name]
                if host.len() <= 1 && parts.iter().all(|part| is_plain(part)) =>
            {
                Ok(Self {
                    host: host.first().map(|host| host.to_lowercase()),
                    owner: (*owner).to_owned(),
                    name: name.trim_end_matches(".git").to_owned(),
                })
            }
            _ => Err(Invalid::not(text, "a repository, as [HOST/]OWNER/NAME")),
        }
    }
}

impl TryFrom<String> for Repo {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.iter().try_for_each(|host| write!(f, "{host}/"))?;
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// An issue or a pull request as people write it: `7`, `#7`, `OWNER/NAME#7` or its address.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub repo: Option<Repo>,
    pub number: u64,
}

impl FromStr for Reference {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let word = text.trim();
        let in_address = word.strip_prefix("https://").and_then(|rest| {
            let parts: Vec<&str> = rest.split(['/', '#', '?']).collect();
            matches!(parts[..], [_, _, _, "issues" | "pull", _, ..])
                .then(|| (parts[..3].join("/"), parts[4]))
        });
        let (repo, number) = in_address
            .or_else(|| {
                word.split_once('#')
                    .map(|(repo, number)| (repo.to_owned(), number))
            })
            .unwrap_or((String::new(), word));
        match (
            (!repo.is_empty()).then(|| repo.parse()).transpose(),
            number.parse(),
        ) {
            (Ok(repo), Ok(number @ 1..)) => Ok(Self { repo, number }),
            _ => Err(Invalid::not(
                text,
                "a number, OWNER/NAME#NUMBER, or the address of an issue or a pull request",
            )),
        }
    }
}

/// The name of a branch, or of a remote.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch(String);

impl FromStr for Branch {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let fits =
            |part: &str| is_plain(part) && !part.starts_with('.') && !part.ends_with(".lock");
        if text.split('/').all(fits) && !text.contains("..") && !text.ends_with('.') {
            return Ok(Self(text.to_owned()));
        }
        Err(Invalid::not(
            text,
            "a git name of letters, digits and - _ . /",
        ))
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `OWNER:BRANCH`: where a pull request comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    owner: String,
    pub branch: Branch,
}

impl FromStr for Head {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parts = text.split_once(':').filter(|(owner, _)| is_plain(owner));
        let (owner, branch) = parts.ok_or_else(|| Invalid::not(text, "OWNER:BRANCH"))?;
        Ok(Self {
            owner: owner.to_owned(),
            branch: branch.parse()?,
        })
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.owner, self.branch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_reads_as_people_write_it() {
        for (text, repo) in [
            ("7", None),
            ("#7", None),
            ("acme/site#7", Some("acme/site")),
            (
                "https://git.example/acme/site/issues/7#issuecomment-1",
                Some("git.example/acme/site"),
            ),
            (
                "https://git.example/acme/site/pull/7/files",
                Some("git.example/acme/site"),
            ),
        ] {
            assert_eq!(
                text.parse().ok(),
                Some(Reference {
                    repo: repo.map(|repo| repo.parse().unwrap()),
                    number: 7
                })
            );
        }
        for text in [
            "",
            "0",
            "#",
            "site#7",
            "a/b;c#7",
            "../..#7",
            "-x/y#7",
            "https://git.example/acme/site",
        ] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
        for text in ["", "a b", "a/", "-f", "a..b", "$(x)", "a&state=open"] {
            assert!(text.parse::<Branch>().is_err(), "{text}");
        }
    }
}
