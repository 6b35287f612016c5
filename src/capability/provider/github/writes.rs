//! The command lines that write to GitHub, and those that read a write back. They are for gates, and never run here.
//!
//! A body comes from another command, through a pipe, so that no prose is part of a line.
//! A readback exits 75 if GitHub cannot be asked, since a failure to look is not a failure of the write.

use crate::capability::provider::github::{Branch, Head, Repo};
use crate::model::{Oid, shell_word};

/// `print` prints the body. If it fails, nothing is sent.
fn with_body(print: &str, request: &str) -> String {
    format!("body=$({print}) && printf '%s\\n' \"$body\" | {request} -F body=@- --jq .html_url")
}

/// Passes if `lookup` prints something.
fn finds(lookup: &str) -> String {
    format!("found=$({lookup}) || exit 75; test -n \"$found\"")
}

impl Repo {
    fn api(&self, path: &str) -> String {
        let host = self.host_flag().map(|flag| flag + " ").unwrap_or_default();
        format!(
            "gh api {host}{}",
            shell_word(&format!("{}{path}", self.endpoint()))
        )
    }

    pub fn create_pull(&self, head: &Head, base: &Branch, title: &str, print_body: &str) -> String {
        let title = shell_word(&format!("title={title}"));
        with_body(
            print_body,
            &format!(
                "{} -f head={head} -f base={base} -f {title}",
                self.api("/pulls")
            ),
        )
    }

    /// Passes if a pull request from `head` stands at `commit`.
    pub fn pull_exists(&self, head: &Head, commit: &Oid) -> String {
        let list = self.api(&format!("/pulls?state=all&head={head}"));
        finds(&format!(
            "{list} --jq '.[] | select(.head.sha == \"{commit}\") | .number'"
        ))
    }

    /// A review that only comments, on exactly `commit`.
    pub fn post_review(&self, pull: u64, commit: &Oid, print_body: &str) -> String {
        let reviews = self.api(&format!("/pulls/{pull}/reviews"));
        with_body(
            print_body,
            &format!("{reviews} -f commit_id={commit} -f event=COMMENT"),
        )
    }

    /// Passes if a review of `commit` has `marker` in its body.
    pub fn review_exists(&self, pull: u64, commit: &Oid, marker: &str) -> String {
        let marker = serde_json::Value::from(marker);
        let filter = format!(
            ".[] | select(.commit_id == \"{commit}\" and (.body // \"\" | contains({marker}))) | .id"
        );
        let list = self.api(&format!("/pulls/{pull}/reviews?per_page=100"));
        finds(&format!("{list} --paginate --jq {}", shell_word(&filter)))
    }
}
