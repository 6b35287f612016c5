//! The webhook: tells a person, in a chat, what needs them.
//!
//! Whoever has the address can post there. So it lives only in the user's config folder and on curl's standard input,
//! and no error quotes it, nor anything that could echo it: curl's complaints, a reply's prose, the file's content.

mod form;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use form::{Form, Notice, Topic};

use crate::capability::provider::{Fault, Provider};
use crate::model::{FaultKind, Invalid, Span};
use crate::ops::{self, Context};
use crate::store::keys::{Keys, WEBHOOK_FILE};
use crate::sys::{Env, files};

pub const PROVIDER: Provider = Provider {
    name: "webhook",
    about: "Tells a person of gates, stalls and finished goals, in Lark, Slack or JSON form",
    check: |ctx| Ok(readiness(ctx.env()).map(drop)?),
};

const TIME_LIMIT: Span = Span::seconds(20);
const MAX_ADDRESS_BYTES: usize = 2000;

/// It has no `Debug`, so that it cannot end up in a log.
#[derive(Serialize, Deserialize)]
pub struct Webhook {
    pub form: Form,
    address: String,
    /// For a Lark bot that checks signatures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
}

pub fn file(env: &Env) -> Option<PathBuf> {
    Keys(env).file(WEBHOOK_FILE).ok()
}

/// The form in use, or why nothing could be sent. It sends nothing.
pub fn readiness(env: &Env) -> Result<Form, Fault> {
    let webhook = Webhook::required(env)?;
    curl(env).map(|_| webhook.form)
}

fn curl(env: &Env) -> Result<PathBuf, Fault> {
    env.locate("curl")
        .ok_or_else(|| Fault::new(FaultKind::Missing, "curl is not on PATH; install it"))
}

impl Webhook {
    /// From an address and, on a second line, a Lark bot's signing secret.
    pub fn parse(text: &str, form: Option<Form>) -> Result<Self, Invalid> {
        let mut lines = text
            .lines()
            .map(|line| line.trim().trim_matches(['"', '\'']))
            .filter(|line| !line.is_empty());
        let (address, secret) = (
            lines.next().unwrap_or_default().to_owned(),
            lines.next().map(str::to_owned),
        );
        let webhook = Self {
            form: form.unwrap_or_else(|| Form::of_address(&address)),
            address,
            secret,
        };
        if !webhook.has_address() {
            return Err(Invalid(format!(
                "the first line of stdin is not a webhook's address: https://… or http://…, in at most {MAX_ADDRESS_BYTES} ASCII characters with no space"
            )));
        } else if lines.next().is_some() || (webhook.secret.is_some() && webhook.form != Form::Lark)
        {
            return Err(Invalid::new(
                "give the address alone; only a Lark bot takes a second line, its signing secret",
            ));
        }
        Ok(webhook)
    }

    fn has_address(&self) -> bool {
        let (scheme, rest) = self.address.split_once("://").unwrap_or_default();
        matches!(&*scheme.to_ascii_lowercase(), "http" | "https")
            && rest.starts_with(|c| c != '/')
            && self.address.len() <= MAX_ADDRESS_BYTES
            && self.address.bytes().all(|byte| byte.is_ascii_graphic())
    }

    /// None if the user has set none up.
    pub fn load(env: &Env) -> Result<Option<Self>, Fault> {
        let Some(file) = file(env) else {
            return Ok(None);
        };
        let unusable = |kind, problem| {
            Fault::new(
                kind,
                format!("{problem}; set it again with `loopx setup webhook`"),
            )
        };
        let read = files::read_if_present(&file);
        let Some(bytes) =
            read.map_err(|_| unusable(FaultKind::Failed, "the webhook's file cannot be read"))?
        else {
            return Ok(None);
        };
        if files::is_exposed(&file) {
            return Err(unusable(
                FaultKind::Failed,
                "other users can get at the webhook's file",
            ));
        }
        let webhook = serde_json::from_slice(&bytes)
            .ok()
            .filter(Self::has_address);
        webhook
            .map(Some)
            .ok_or_else(|| unusable(FaultKind::Malformed, "the webhook's file is damaged"))
    }

    pub fn required(env: &Env) -> Result<Self, Fault> {
        Self::load(env)?.ok_or_else(|| {
            Fault::new(
                FaultKind::Disabled,
                "no address is set; run `loopx setup webhook`",
            )
        })
    }

    pub fn save(&self, file: &Path) -> std::io::Result<()> {
        files::replace_secret(file, &serde_json::to_vec_pretty(self)?)
    }

    /// One attempt. Anything but the service's own word for success is a fault.
    pub fn send(&self, ctx: &Context, notice: &Notice) -> ops::Result<()> {
        let (env, repo) = (ctx.env(), &ctx.store.repo);
        // One webhook serves all of a user's repositories, so a message names its folder.
        let folder = repo
            .top
            .as_ref()
            .unwrap_or(&repo.common_dir)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let body = self
            .form
            .body(&folder, notice, self.secret.as_deref(), env.now())
            .to_string();
        // Neither has a control character, so these are all the escapes that curl's config syntax needs.
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
        let config = format!(
            "url = {}\ndata-raw = {}\n",
            quoted(&self.address),
            quoted(&body)
        );
        let mut command = env.command(curl(env)?, Path::new("/"));
        // `--disable` skips .curlrc, and only as the first argument. Without `--location` no redirect is followed.
        command.args([
            "--disable",
            "--silent",
            "--globoff",
            "--proto",
            "=http,https",
            "--write-out",
            "\n%{http_code}",
        ]);
        command.args([
            "--header",
            "Content-Type: application/json; charset=utf-8",
            "--config",
            "-",
        ]);
        let output = crate::capability::provider::call(ctx, command, &config, TIME_LIMIT)?;
        let (kind, problem) = match output.code {
            0 => {
                let printed = String::from_utf8_lossy(&output.stdout);
                let (reply, status) = printed.rsplit_once('\n').unwrap_or_default();
                return Ok(self
                    .form
                    .judge(status.parse().unwrap_or(0), reply, &self.address)?);
            }
            3 => (
                FaultKind::Malformed,
                "curl does not take the address for a URL",
            ),
            5..=7 => (
                FaultKind::Failed,
                "the webhook's host or the proxy cannot be reached",
            ),
            28 => (FaultKind::TimedOut, "the webhook did not answer in time"),
            35 | 60 => (
                FaultKind::Failed,
                "no trusted TLS connection could be made to the webhook",
            ),
            _ => (FaultKind::Malformed, "the webhook gave no complete answer"),
        };
        Err(Fault::new(kind, format!("{problem} (curl's exit {})", output.code)).into())
    }
}
