//! Running OpenSSH's programs, for keys that loopx cannot use by itself.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::model::{PublicKey, excerpt};
use crate::store::keys::MAX_KEY_BYTES;
use crate::store::keys::public::{NAMESPACE, parse_public};
use crate::sys::Env;
use crate::sys::process::{Exit, Supervised, Tail, new_marker};

/// Time to type a passphrase or touch a token, unless `LOOPX_SIGN_TIMEOUT` gives other seconds.
const SIGN_TIMEOUT: Duration = Duration::from_secs(60);
const LIST_TIMEOUT: Duration = Duration::from_secs(5);

/// Signs with `ssh-keygen`. With no key file it is given the public key, and asks ssh-agent.
pub(super) fn sign(
    env: &Env,
    key: &PublicKey,
    key_file: Option<&Path>,
    message: &[u8],
) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let public_file = scratch.path().join("key.pub");
    let message_file = scratch.path().join("commit");
    fs_err::write(&public_file, format!("{key}\n"))?;
    fs_err::write(&message_file, message)?;

    let mut command = env.command("ssh-keygen", scratch.path());
    command
        .args(["-Y", "sign", "-n", NAMESPACE, "-f"])
        .arg(key_file.unwrap_or(&public_file))
        .arg(&message_file);
    if !env.terminal {
        command.stdin(Stdio::null());
    }
    let timeout = env
        .var("LOOPX_SIGN_TIMEOUT")
        .and_then(|seconds| seconds.parse().ok())
        .map_or(SIGN_TIMEOUT, Duration::from_secs);
    let mut output = Tail::new(2000);
    let exit = Supervised::spawn_in_foreground(command)?.wait(timeout, |_, chunk| {
        output.push(chunk);
        // ssh-keygen asks to "confirm user presence" when a token must be touched.
        if env.terminal && String::from_utf8_lossy(chunk).contains("presence") {
            eprintln!("Touch your security key to sign.");
        }
    })?;
    match exit {
        Exit::Code(0) => fs_err::read_to_string(scratch.path().join("commit.sig")),
        Exit::TimedOut => {
            let problem = format!("it did not answer within {} s", timeout.as_secs());
            Err(io::Error::other(problem))
        }
        _ => Err(io::Error::other(excerpt(&output.text(), 300))),
    }
}

/// The keys that ssh-agent holds. There are none if no agent answers.
pub(super) fn keys_in_agent(env: &Env) -> Vec<PublicKey> {
    if env.var("SSH_AUTH_SOCK").is_none() {
        return vec![];
    }
    let mut command = env.command("ssh-add", Path::new("/"));
    command.arg("-L").stdin(Stdio::null());
    let mut listing = Tail::new(MAX_KEY_BYTES);
    let exit = match Supervised::spawn(command, new_marker()) {
        Ok(child) => child.wait(LIST_TIMEOUT, |_, chunk| listing.push(chunk)),
        Err(error) => Err(error),
    };
    tracing::debug!(?exit, "ssh-add -L");
    let listing = listing.text();
    let lines = listing.lines();
    lines.filter_map(|line| parse_public(line).ok()).collect()
}
