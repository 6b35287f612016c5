//! The user's cron table, read and written through the `crontab` program.
//!
//! A job of loopx's is a line that ends with its name. All other lines stay as they are.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::model::excerpt;
use crate::ops::Result;
use crate::runner::schedule::scheduler_error;
use crate::sys::Env;

/// How much of `crontab`'s standard error a message quotes.
const ERROR_CHARS: usize = 200;

/// False too on a system without cron.
pub fn has_job(env: &Env, name: &str) -> Result<bool> {
    if env.locate("crontab").is_none() {
        return Ok(false);
    }
    Ok(read_table(env)?.lines().any(|line| line.ends_with(name)))
}

/// Takes the job's line out, and adds `text` at the end of the table.
pub fn replace_job(env: &Env, name: &str, text: &str) -> Result<()> {
    let mut table = String::new();
    for line in read_table(env)?.lines() {
        if !line.ends_with(name) {
            table += line;
            table += "\n";
        }
    }
    table += text;
    write_table(env, &table)
}

/// Any failure but "no crontab" is an error. Taking it for an empty table would erase the user's.
fn read_table(env: &Env) -> Result<String> {
    let mut command = env.command("crontab", Path::new("/"));
    command.arg("-l").env("LC_ALL", "C").stdin(Stdio::null());
    let output = command.output().map_err(|error| {
        scheduler_error(format!(
            "cannot run crontab: {error}; install cron, or choose another --scheduler"
        ))
    })?;
    let stderr = String::from_utf8_lossy(&output.stderr).to_lowercase();
    let has_no_table = stderr.contains("no crontab") || stderr.contains("no such file");
    if !output.status.success() && !has_no_table {
        let why = excerpt(&stderr, ERROR_CHARS);
        return Err(scheduler_error(format!("crontab -l failed: {why}")));
    }
    String::from_utf8(output.stdout).map_err(|_| {
        scheduler_error("the crontab is not UTF-8; add the line from --dry-run by hand")
    })
}

fn write_table(env: &Env, table: &str) -> Result<()> {
    let mut child = env
        .command("crontab", Path::new("/"))
        .arg("-")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(scheduler_error)?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(table.as_bytes()).map_err(scheduler_error)?;
    }
    let output = child.wait_with_output().map_err(scheduler_error)?;
    if !output.status.success() {
        let why = excerpt(&String::from_utf8_lossy(&output.stderr), ERROR_CHARS);
        return Err(scheduler_error(format!("crontab refused the table: {why}")));
    }
    Ok(())
}
