//! The command lines that write to GitHub, and the readbacks that check whether a write happened.
//! They go into gates, and are never run here.
//!
//! A body comes from another command, through a pipe, so that no prose is part of a command line.
//! A readback exits 75 if GitHub cannot be asked, since that does not show that the write failed.

use crate::capability::provider::github::{GithubRepo, PullHead};
use crate::model::{GitName, Oid, shell_word};

/// Sends a request with the output of `print_body` as its body. If that fails, nothing is sent.
fn with_body(print_body: &str, request: &str) -> String {
    format!(
        "body=$({print_body}) && printf '%s\\n' \"$body\" | {request} -F body=@- --jq .html_url"
    )
}

/// A readback that passes if `lookup` prints something.
fn readback(lookup: &str) -> String {
    format!("found=$({lookup}) || exit 75; test -n \"$found\"")
}

impl GithubRepo {
    /// The start of a `gh api` command for a path within this repository.
    fn api(&self, path: &str) -> String {
        let endpoint = shell_word(&format!("{}{path}", self.endpoint()));
        match self.host() {
            Some(host) => format!("gh api --hostname={host} {endpoint}"),
            None => format!("gh api {endpoint}"),
        }
    }

    /// Opens a pull request.
    pub fn create_pull(
        &self,
        head: &PullHead,
        base: &GitName,
        title: &str,
        print_body: &str,
    ) -> String {
        let pulls = self.api("/pulls");
        let title = shell_word(&format!("title={title}"));
        let request = format!("{pulls} -f head={head} -f base={base} -f {title}");
        with_body(print_body, &request)
    }

    /// Replaces a part of a pull request's description, as that is when the command runs. The part
    /// goes from one mark to the other. Each starts a line, and means nothing in a regular expression.
    pub fn replace_in_description(
        &self,
        pull: u64,
        (start, end): (&str, &str),
        print_part: &str,
    ) -> String {
        let pull = self.api(&format!("/pulls/{pull}"));
        let filter = shell_word(&format!(".body | sub(\"(?ms)^{start}.*^{end}\"; env.part)"));
        let print_body = format!("part=$({print_part}) && part=$part {pull} --jq {filter}");
        with_body(&print_body, &format!("{pull} -X PATCH"))
    }

    /// Passes if a pull request from `head` stands at `commit`.
    pub fn pull_exists(&self, head: &PullHead, commit: &Oid) -> String {
        let list = self.api(&format!("/pulls?state=all&head={head}"));
        readback(&format!(
            "{list} --jq '.[] | select(.head.sha == \"{commit}\") | .number'"
        ))
    }

    /// Posts a review of exactly `commit`, as a comment that neither approves nor blocks.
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
        let has_marker = format!("(.body // \"\" | contains({marker}))");
        let filter = format!(".[] | select(.commit_id == \"{commit}\" and {has_marker}) | .id");
        let list = self.api(&format!("/pulls/{pull}/reviews?per_page=100"));
        readback(&format!("{list} --paginate --jq {}", shell_word(&filter)))
    }
}
