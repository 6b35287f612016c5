//! Names on GitHub. Each is made only of characters that mean nothing to a shell, a URL or jq.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{GitName, Invalid};

/// Whether a word is safe as a name. It must not read as an option, or as `.` or `..` in a path.
fn is_plain(word: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let is_only_dots = word.bytes().all(|byte| byte == b'.');
    word.bytes().all(is_allowed) && !word.starts_with('-') && !is_only_dots
}

/// A repository on GitHub, as `[HOST/]OWNER/NAME`. With no host, gh chooses one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct GithubRepo {
    host: Option<String>,
    owner: String,
    name: String,
}

impl GithubRepo {
    pub(super) fn endpoint(&self) -> String {
        format!("repos/{}/{}", self.owner, self.name)
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    /// The same repository on a host that gh has named. GitHub's replies name none.
    pub fn on_host(self, host: Option<&str>) -> Self {
        Self {
            host: host.map(str::to_owned),
            ..self
        }
    }

    /// Whether both have the same owner and name. Case and host are ignored.
    pub fn is_same(&self, other: &GithubRepo) -> bool {
        self.endpoint().eq_ignore_ascii_case(&other.endpoint())
    }

    /// A branch of this repository.
    pub fn head(&self, branch: GitName) -> PullHead {
        PullHead {
            owner: self.owner.clone(),
            branch,
        }
    }
}

impl FromStr for GithubRepo {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let invalid = || Invalid::not(text, "a repository, as [HOST/]OWNER/NAME");
        let path = text.trim().trim_start_matches("https://");
        let parts: Vec<&str> = path.trim_end_matches('/').split('/').collect();
        if !parts.iter().all(|part| is_plain(part)) {
            return Err(invalid());
        }
        let (host, owner, name) = match parts[..] {
            [owner, name] => (None, owner, name),
            [host, owner, name] => (Some(host), owner, name),
            _ => return Err(invalid()),
        };
        Ok(Self {
            host: host.map(str::to_lowercase),
            owner: owner.to_owned(),
            name: name.trim_end_matches(".git").to_owned(),
        })
    }
}

impl From<GithubRepo> for String {
    fn from(repo: GithubRepo) -> Self {
        repo.to_string()
    }
}

impl TryFrom<String> for GithubRepo {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl fmt::Display for GithubRepo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}/")?;
        }
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// An issue or a pull request as people write it: `7`, `#7`, `OWNER/NAME#7` or its address.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reference {
    pub repo: Option<GithubRepo>,
    pub number: u64,
}

impl Reference {
    fn parse(text: &str) -> Option<Self> {
        if let Some(address) = text.strip_prefix("https://") {
            let parts: Vec<&str> = address.split(['/', '#', '?']).collect();
            if let [host, owner, name, "issues" | "pull", number, ..] = parts[..] {
                return Self::from_parts(&format!("{host}/{owner}/{name}"), number);
            }
        }
        let (repo, number) = text.split_once('#').unwrap_or(("", text));
        Self::from_parts(repo, number)
    }

    /// `repo` may be empty.
    fn from_parts(repo: &str, number: &str) -> Option<Self> {
        let repo = match repo {
            "" => None,
            named => Some(named.parse().ok()?),
        };
        let number = number.parse().ok().filter(|number| *number > 0)?;
        Some(Self { repo, number })
    }
}

impl FromStr for Reference {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let expected = "a number, OWNER/NAME#NUMBER, or the address of an issue or a pull request";
        Self::parse(text.trim()).ok_or_else(|| Invalid::not(text, expected))
    }
}

/// `OWNER:BRANCH`: where a pull request comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct PullHead {
    owner: String,
    pub branch: GitName,
}

impl FromStr for PullHead {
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

impl fmt::Display for PullHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.owner, self.branch)
    }
}

#[cfg(test)]
mod tests {
    use super::Reference;
    use crate::model::GitName;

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
            let expected = Reference {
                repo: repo.map(|repo| repo.parse().unwrap()),
                number: 7,
            };
            assert_eq!(text.parse().ok(), Some(expected));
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
            assert!(text.parse::<GitName>().is_err(), "{text}");
        }
    }
}
