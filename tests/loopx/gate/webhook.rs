//! The webhook, with the real curl and a server on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::runner::heartbeat::{beat, host};
use crate::support::*;

const TOKEN: &str = "s3cr3t-0f-th3-h00k";
const LARK_OK: &str =
    r#"{"StatusCode":0,"StatusMessage":"success","code":0,"data":{},"msg":"success"}"#;

/// Keeps each body, and gives the reply that was last set.
struct Chat {
    address: String,
    bodies: Arc<Mutex<Vec<Value>>>,
    reply: Arc<Mutex<(u16, String)>>,
}

impl Chat {
    fn new(path: &str, reply: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}{path}/{TOKEN}", listener.local_addr().unwrap());
        let chat = Self {
            address,
            bodies: Arc::default(),
            reply: Arc::new(Mutex::new((200, reply.into()))),
        };
        let (address, bodies, reply) = (
            chat.address.clone(),
            chat.bodies.clone(),
            chat.reply.clone(),
        );
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let mut reader = BufReader::new(&stream);
                let head: Vec<String> = (&mut reader)
                    .lines()
                    .map(Result::unwrap)
                    .take_while(|line| !line.is_empty())
                    .collect();
                assert!(
                    head[0].starts_with("POST ") && head[0].contains(TOKEN),
                    "{head:?}"
                );
                assert!(
                    head.iter()
                        .any(|line| line.starts_with("Content-Type: application/json")),
                    "{head:?}"
                );
                let length = head
                    .iter()
                    .find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
                bodies
                    .lock()
                    .unwrap()
                    .push(serde_json::from_reader(reader.take(length.unwrap())).unwrap());
                let (status, text) = reply.lock().unwrap().clone();
                let head = format!(
                    "HTTP/1.1 {status} X\r\nLocation: {address}\r\nContent-Length: {}",
                    text.len()
                );
                // curl may have been ended, for a reply that is too long.
                let _ = write!(stream, "{head}\r\nConnection: close\r\n\r\n{text}");
            }
        });
        chat
    }

    fn answer(&self, status: u16, text: &str) {
        *self.reply.lock().unwrap() = (status, text.into());
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.bodies.lock().unwrap())
    }
}

fn set_up(site: &Site, flags: &str, input: &str) -> Ran {
    site.write("../input", input);
    let mut command = site.command("owner", &format!("--json setup webhook {flags}"));
    Ran::of(command.stdin(fs::File::open(site.dir.join("../input")).unwrap()))
}

fn tick(site: &Site, flags: &str) -> Ran {
    beat(
        site,
        &format!(
            "{flags} {}",
            host(site, "shell", "env > ../host-env; echo Looked")
        ),
    )
}

#[test]
fn gates_stalls_and_the_finish_are_posted_once_and_the_address_shows_nowhere() {
    let (site, chat) = (
        Site::with_goal("--write-scope 'src/**' --accept true"),
        Chat::new("/hook", ""),
    );
    assert_eq!(
        set_up(&site, "", &format!("\u{feff} {}\r\n\r\n", chat.address)).ok()["form"],
        "json"
    );
    let file = site.home.join(".config/loopx/webhook.json");
    assert_eq!(
        fs::metadata(file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    fs::write(
        site.home.join(".curlrc"),
        format!("trace-ascii = {}/trace\n", site.home.display()),
    )
    .unwrap();

    let todo = site.add("Work");
    let gate = site
        .agent(
            "ann",
            r#"gate ask 'May I run `ssh db1` on 10.0.0.7, in "C\D"?'"#,
        )
        .ok()["gate_id"]
        .take();
    let mut printed = [tick(&site, "--max-ticks 9"), tick(&site, "--max-ticks 3")]
        .map(|ran| format!("{ran:?}"))
        .concat();
    site.owner(&format!("gate approve {}", string(&gate))).ok();
    site.owner(&format!("todo supersede {todo} --reason Unwanted"))
        .ok();
    site.add("Look --read-only");
    printed += &format!("{:?}", tick(&site, "--max-ticks 5"));

    let bodies = Value::from(chat.take());
    assert_eq!(
        each(&bodies, "event"),
        ["gate", "stall", "finished"],
        "{printed}"
    );
    assert_eq!(
        (
            &bodies[0]["id"],
            &bodies[0]["gate_id"],
            &bodies[0]["goal_id"]
        ),
        (&gate, &gate, &json!("g"))
    );
    let start = r#"loopx in site: g needs you: May I run [command] on [address], in "C\D"? Run: loopx gate show gate_"#;
    assert!(string(&bodies[0]["text"]).starts_with(start), "{bodies}");
    assert_eq!(
        bodies[2]["text"],
        "loopx in site: g is finished: Add dark mode"
    );
    assert!(!(printed + &site.git("log -p refs/loopx/state")).contains(TOKEN));
    let holders = site.sh(&format!("cd ..; rm input; grep -rl {TOKEN} ."));
    assert_eq!(holders, "./home/.config/loopx/webhook.json");
}

#[test]
fn the_webhook_and_the_command_fail_and_are_remembered_apart() {
    let (site, chat) = (Site::with_goal(""), Chat::new("/hook", ""));
    set_up(&site, "", &chat.address).ok();
    site.agent("ann", "gate ask 'Which blue?' --blocks-all")
        .ok();
    let flags =
        "--max-ticks 20 --interval-seconds 10 --notify-command 'echo $LOOPX_EVENT >> ../told'";
    chat.answer(429, "");
    let ran = tick(&site, flags);
    assert_eq!(
        ran.stderr
            .matches("the owner was not told: the webhook answered HTTP 429")
            .count(),
        1,
        "{ran:#?}"
    );
    // In 200 seconds: at once, after one minute, and after two more.
    assert_eq!(chat.take().len(), 3);
    chat.answer(204, "");
    tick(&site, flags).ok();
    assert_eq!(
        (chat.take().len(), site.read("../told")),
        (1, "gate\n".into())
    );

    site.agent("ann", "gate ask 'Which red?' --blocks-all").ok();
    tick(&site, "--max-ticks 5 --notify-command false").ok();
    assert_eq!(chat.take().len(), 1);
}

#[test]
fn users_text_mentions_nobody_and_fits_each_service() {
    let markup = r#"<!channel> <at user_id="all">x</at> [a](b.example) & "#;
    for (path, flags, reply, pointer, expected) in [
        (
            "/services",
            "--form slack",
            "ok",
            "/text",
            r#"&lt;!channel&gt; &lt;at user_id="all"&gt;x&lt;/at&gt; [a](b.example) &amp; "#,
        ),
        (
            "/open-apis/bot/v2/hook",
            "",
            LARK_OK,
            "/content/text",
            r#"＜!channel＞ ＜at user_id="all"＞x＜/at＞ [a] (b.example) & "#,
        ),
    ] {
        let (site, chat) = (Site::with_goal(""), Chat::new(path, reply));
        set_up(&site, flags, &chat.address).ok();
        site.agent(
            "ann",
            &format!("gate ask '{markup}{}' --blocks-all", "&𝄞".repeat(7000)),
        )
        .ok();
        tick(&site, "--max-ticks 3").ok();
        let [body] = &chat.take()[..] else {
            panic!("not one message")
        };
        let text = string(body.pointer(pointer).unwrap());
        assert!(
            text.contains(expected) && text.contains("loopx gate show"),
            "{text}"
        );
        assert!(
            text.chars().count() < 4000
                && body.to_string().len() < 20_000
                && body.get("sign").is_none()
        );
    }
}

#[test]
fn a_lark_message_is_signed_with_the_time_in_seconds() {
    let (site, chat) = (Site::new(), Chat::new("/open-apis/bot/v2/hook", LARK_OK));
    set_up(&site, "", &format!("{}\ndemo\n", chat.address)).ok();
    Ran::of(
        site.command("owner", "--json setup webhook --test")
            .env("LOOPX_TEST_NOW", "2030-01-07T10:00:00Z"),
    )
    .ok();
    let body = chat.take().remove(0);
    assert_eq!(
        (&body["msg_type"], &body["timestamp"]),
        (&json!("text"), &json!("1894010400"))
    );
    assert_eq!(body["sign"], "tFpCkBUUlw0nxM67NugiYsg/lPkr+rXulrvTg6fKKVY=");
}

#[test]
fn every_bad_reply_is_a_typed_fault_that_does_not_echo_the_address() {
    let (site, chat) = (Site::new(), Chat::new("/hook", ""));
    let (echo, flood) = (format!("Cannot POST /hook/{TOKEN}"), "x".repeat(5 << 20));
    for (form, status, reply, fault, words) in [
        (
            "lark",
            200,
            r#"{"code":19021,"data":{},"msg":"sign match fail"}"#,
            "failed",
            "signing secret",
        ),
        (
            "lark",
            200,
            r#"{"code":11232,"msg":"frequency limited"}"#,
            "rate_limited",
            "11232",
        ),
        (
            "lark",
            400,
            r#"{"code":9499,"msg":"Bad Request","data":{}}"#,
            "failed",
            "9499",
        ),
        ("lark", 200, "{}", "malformed", "--form"),
        ("slack", 200, "<html>", "malformed", "--form"),
        (
            "slack",
            403,
            "action_prohibited",
            "failed",
            "403, action_prohibited",
        ),
        (
            "slack",
            410,
            "channel_is_archived",
            "not_found",
            "channel_is_archived",
        ),
        ("slack", 429, "rate_limited", "rate_limited", "429"),
        ("slack", 404, &echo, "not_found", "404"),
        ("json", 307, "", "failed", "redirect"),
        ("json", 503, &echo, "failed", "503"),
        ("json", 200, &flood, "too_large", "MB"),
    ] {
        set_up(&site, &format!("--form {form}"), &chat.address).ok();
        chat.answer(status, reply);
        let refusal = site
            .owner("setup webhook --test")
            .refused("provider_unavailable");
        assert_eq!(
            (&refusal["fault"], chat.take().len()),
            (&json!(fault), 1),
            "{refusal}"
        );
        assert!(
            string(&refusal["error"]).contains(words) && !refusal.to_string().contains(TOKEN),
            "{refusal}"
        );
    }
}

#[test]
fn only_the_owner_sets_it_and_what_is_unusable_is_said_without_quoting_it() {
    let (site, chat) = (Site::new(), Chat::new("/hook", ""));
    site.owner("setup webhook --check").refused("not_found");
    let address = &chat.address;
    for input in [
        "",
        TOKEN,
        &format!("{address} x"),
        &format!("{address}\n{TOKEN}"),
        &address.replace("http", "file"),
    ] {
        assert!(
            !set_up(&site, "", input)
                .refused("invalid_input")
                .to_string()
                .contains(TOKEN)
        );
    }
    assert_eq!(set_up(&site, "--dry-run", address).ok()["installed"], false);
    set_up(&site, "", address).ok();
    for flags in ["", "--test", "--remove"] {
        site.agent("ann", &format!("setup webhook {flags}"))
            .refused("owner_required");
    }
    site.agent("ann", "setup webhook --check").ok();
    site.owner("setup webhook --test --dry-run").ok();
    site.owner("setup claude-code").ok();
    assert!(
        site.read(".claude/settings.local.json")
            .contains("loopx/webhook.json")
    );

    site.sh("mkdir ../bin; ln -s $(command -v git) ../bin/git");
    let mut without_curl = site.command("owner", "--json setup webhook --check");
    assert_eq!(
        Ran::of(without_curl.env("PATH", site.root.path().join("bin")))
            .refused("provider_unavailable")["fault"],
        "missing"
    );
    let file = "$HOME/.config/loopx/webhook.json";
    for (harm, fault) in [
        (format!("echo '\"{TOKEN}\"' > {file}"), "malformed"),
        (format!("chmod 644 {file}"), "failed"),
    ] {
        site.sh(&harm);
        let refusal = site
            .owner("setup webhook --test")
            .refused("provider_unavailable");
        assert!(
            refusal["fault"] == fault && !refusal.to_string().contains(TOKEN),
            "{refusal}"
        );
    }
    assert_eq!(site.owner("setup webhook --remove").ok()["changed"], true);
    assert_eq!(chat.take(), [] as [Value; 0]);
}
