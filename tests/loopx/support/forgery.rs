//! Changing the state with plain git, as someone who goes around loopx would.

use std::fs;
use std::path::Path;

use super::site::Site;

impl Site {
    /// Commits files to the state, signed by `key` if there is one, and returns the commit. A file
    /// without content is deleted.
    pub fn forge(&self, key: Option<&Path>, files: &[(&str, Option<&str>)]) -> String {
        let mut script = vec![
            r#"export GIT_INDEX_FILE="$HOME/forged-index""#.to_owned(),
            "git read-tree refs/loopx/state".to_owned(),
        ];
        for (number, (path, content)) in files.iter().enumerate() {
            let change = match content {
                Some(content) => {
                    fs::write(self.home.join(format!("forged-{number}")), content).unwrap();
                    let blob = format!(r#"$(git hash-object -w "$HOME/forged-{number}")"#);
                    format!("--add --cacheinfo 100644,{blob},'{path}'")
                }
                None => format!("--force-remove '{path}'"),
            };
            script.push(format!("git update-index {change}"));
        }
        let commit_tree = match key {
            Some(key) => format!("git -c gpg.format=ssh commit-tree -S'{}'", key.display()),
            None => "git commit-tree".to_owned(),
        };
        let commit = format!("{commit_tree} -p refs/loopx/state -m 'By hand' $(git write-tree)");
        script.push(format!("git update-ref refs/loopx/state $({commit})"));
        self.sh(&script.join("\n"));
        self.tip()
    }

    /// Commits one file to the state, signed with the key that any agent here can read.
    pub fn forge_as_agent(&self, path: &str, content: &str) -> String {
        self.forge(Some(&self.key("agent")), &[(path, Some(content))])
    }

    /// Replaces some text in the one file whose path contains `part`, signed with the agent key.
    #[track_caller]
    pub fn forge_edit(&self, part: &str, old: &str, new: &str) -> String {
        let path = self.state_path(part);
        let content = self.state_file(&path);
        assert!(content.contains(old), "{old} in {content}");
        self.forge_as_agent(&path, &content.replace(old, new))
    }

    /// Makes the state a commit with the files of `tree` and these parents, signed with the agent
    /// key, and returns it.
    pub fn forge_commit(&self, tree: &str, parents: &[&str]) -> String {
        let key = self.key("agent");
        let commit = self.git(&format!(
            "-c gpg.format=ssh commit-tree -S'{}' -p {} -m 'By hand' {tree}^{{tree}}",
            key.display(),
            parents.join(" -p ")
        ));
        self.git(&format!("update-ref refs/loopx/state {commit}"));
        commit
    }

    /// The path of the one file in the state whose path contains `part`.
    #[track_caller]
    pub fn state_path(&self, part: &str) -> String {
        let listing = self.git("ls-tree -r --name-only refs/loopx/state");
        let paths: Vec<&str> = listing.lines().filter(|path| path.contains(part)).collect();
        assert_eq!(paths.len(), 1, "{part} in {listing}");
        paths[0].to_owned()
    }

    /// The content of a file in the state.
    pub fn state_file(&self, path: &str) -> String {
        self.git(&format!("show refs/loopx/state:{path}")) + "\n"
    }
}
