//! What is posted to the webhook, when, and in which form.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::chat::Chat;
use super::{LARK_OK, TOKEN, set_up, tick};
use crate::support::{Ran, Site, each, string};

#[test]
fn gates_stalls_and_the_finish_are_posted_once_and_the_address_shows_nowhere() {
    let site = Site::with_goal("--write-scope 'src/**' --accept true");
    let chat = Chat::new("/hook", "");
    assert_eq!(
        set_up(&site, "", &format!("\u{feff} {}\r\n\r\n", chat.address)).ok()["form"],
        "json"
    );
    let file = site.home.join(".config/loopx/webhook.json");
    assert_eq!(
        fs::metadata(file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    // If curl read the user's configuration, this trace would hold the address.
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
    assert_eq!(bodies[0]["id"], gate);
    assert_eq!(bodies[0]["gate_id"], gate);
    assert_eq!(bodies[0]["goal_id"], "g");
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
    let site = Site::with_goal("");
    let chat = Chat::new("/hook", "");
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
    assert_eq!(chat.take().len(), 1);
    assert_eq!(site.read("../told"), "gate\n");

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
        let site = Site::with_goal("");
        let chat = Chat::new(path, reply);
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
        assert!(text.contains(expected), "{text}");
        assert!(text.contains("loopx gate show"), "{text}");
        assert!(text.chars().count() < 4000);
        assert!(body.to_string().len() < 20_000);
        assert!(body.get("sign").is_none());
    }
}

#[test]
fn a_lark_message_is_signed_with_the_time_in_seconds() {
    let site = Site::new();
    let chat = Chat::new("/open-apis/bot/v2/hook", LARK_OK);
    set_up(&site, "", &format!("{}\ndemo\n", chat.address)).ok();
    Ran::of(
        site.command("owner", "--json setup webhook --test")
            .env("LOOPX_TEST_NOW", "2030-01-07T10:00:00Z"),
    )
    .ok();
    let body = chat.take().remove(0);
    assert_eq!(body["msg_type"], "text");
    assert_eq!(body["timestamp"], "1894010400");
    assert_eq!(body["sign"], "tFpCkBUUlw0nxM67NugiYsg/lPkr+rXulrvTg6fKKVY=");
}
