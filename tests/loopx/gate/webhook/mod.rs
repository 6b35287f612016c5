//! The webhook, with the real curl and a server on loopback.

mod chat;
mod failures;
mod messages;

use std::fs;

use crate::runner::heartbeat::{beat, host};
use crate::support::{Ran, Site};

/// The secret part of the webhook's address.
const TOKEN: &str = "s3cr3t-0f-th3-h00k";
const LARK_OK: &str =
    r#"{"StatusCode":0,"StatusMessage":"success","code":0,"data":{},"msg":"success"}"#;

/// Runs `setup webhook` with this on stdin: the address, and perhaps a signing secret.
fn set_up(site: &Site, flags: &str, input: &str) -> Ran {
    site.write("../input", input);
    let mut command = site.command("owner", &format!("--json setup webhook {flags}"));
    Ran::of(command.stdin(fs::File::open(site.dir.join("../input")).unwrap()))
}

/// Runs the heartbeat, which is what posts to the webhook. Its host saves its environment, so that
/// a search of the files finds a secret that leaked there.
fn tick(site: &Site, flags: &str) -> Ran {
    let host = host(site, "shell", "env > ../host-env; echo Looked");
    beat(site, &format!("{flags} {host}"))
}
