//! The dashboard over HTTP: who is let in, what an answer does, and what the page holds.

mod browser;
mod rig;

use serde_json::json;

use self::rig::*;
use crate::support::*;

const HOSTILE: &str =
    "\"></textarea><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}";

fn ask(site: &Site, line: &str) -> String {
    string(&site.agent("claude", &format!("gate ask {line}")).ok()["gate_id"])
}

/// Markup, an escape sequence and one very long word, wherever a user's text goes.
fn hostile_site() -> Site {
    let (site, text) = (
        Site::new(),
        format!("'{HOSTILE}\x1b[31m\u{202e}{}'", "w".repeat(150)),
    );
    let check = format!("'echo \"<img src=x>\"; true {}'", "w".repeat(150));
    site.owner(&format!(
        "start-goal -g g --goal-text {text} --write-scope 'src/**' --validation-command {check}"
    ))
    .ok();
    let first = site.add(&text);
    let second = site.add(&format!("{text}2 --after {first}"));
    site.agent("a", "todo claim").ok();
    site.write("src/<img src=x>.css", "dark");
    site.agent(
        "a",
        &format!("todo complete --summary {text} --evidence {text}"),
    )
    .ok();
    site.write("src/<img src=y>.css", "stale");
    ask(&site, &format!("{text} --option {text} --blocks {second}"));
    ask(&site, &format!("Run? --command {check} --readback {check}"));
    let terms = format!(
        "--goal-text {text} --non-goal {text} --accept {check} --allow-relay --write-scope 'lib/**'"
    );
    site.agent("a", &format!("start-goal -g h {terms}")).ok();
    site
}

#[test]
fn a_request_needs_the_token_the_host_and_the_origin() {
    let site = Site::with_goal("");
    let form = format!("gate={}&verdict=approved", ask(&site, "Ship?"));
    let (served, tip) = (Served::start(&site, "owner", "--allow-answers"), site.tip());
    let (port, host, origin, token) = (
        served.port,
        served.host(),
        served.origin(),
        format!("?token={}", served.token),
    );
    let refused = [
        (String::new(), vec![host.clone(), origin.clone()]),
        ("?token=".to_owned(), vec![host.clone(), origin.clone()]),
        (format!("{token}0"), vec![host.clone(), origin.clone()]),
        (token.clone(), vec![origin.clone()]),
        (
            token.clone(),
            vec![
                format!("Host: example.com:{port}"),
                format!("Origin: http://example.com:{port}"),
            ],
        ),
        (
            token.clone(),
            vec![format!("Host: localhost.example.com:{port}")],
        ),
        (token.clone(), vec!["Host: 127.0.0.1".to_owned()]),
        (token.clone(), vec![host.clone(), "Origin: null".to_owned()]),
        (
            token.clone(),
            vec![host.clone(), "Origin: http://127.0.0.1:1".to_owned()],
        ),
    ];
    for (query, headers) in refused {
        for line in ["GET /", "GET /version", "POST /answer"] {
            let got = request(port, &format!("{line}{query}"), &headers, &form);
            assert!(
                got.status == 403 && !got.body.contains(&served.token),
                "{line}{query} {headers:?}: {got:?}"
            );
        }
    }
    assert_eq!(
        request(port, &format!("POST /answer{token}"), &[host], &form).status,
        403,
        "no origin"
    );
    assert_eq!(served.get("/answer").status, 404);
    assert_eq!(site.tip(), tip);

    let page = request(
        port,
        &format!("GET /{token}"),
        &[format!("Host: localhost:{port}")],
        "",
    );
    assert!(
        page.status == 200
            && page.head.contains("default-src 'none'")
            && page.body.contains("Ship?"),
        "{page:?}"
    );
    assert_ne!(Served::start(&site, "owner", "").token, served.token);
    site.owner(&format!("dashboard --port {port}"))
        .refused("invalid_input");
}

#[test]
fn bad_requests_are_refused_and_a_silent_one_holds_up_nobody() {
    let site = Site::with_goal("");
    let served = Served::start(&site, "owner", "--allow-answers");
    let _silent = std::net::TcpStream::connect(("127.0.0.1", served.port)).unwrap();
    for (bytes, status) in [
        ("nonsense\r\n\r\n".to_owned(), 400),
        (
            "GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n".to_owned(),
            400,
        ),
        (
            "POST /answer HTTP/1.1\r\nContent-Length: 99999999999999\r\n\r\n".to_owned(),
            413,
        ),
        (format!("GET /{}", "a".repeat(40_000)), 413),
    ] {
        assert_eq!(send(served.port, &bytes).status, status);
    }
    assert!(
        served
            .answer("gate=%ff&verdict=maybe")
            .body
            .starts_with("invalid_input")
    );
    assert_eq!(served.get("/").status, 200);
}

#[test]
fn it_is_read_only_unless_the_owner_allows_answers() {
    let site = Site::with_goal("");
    let (gate, tip) = (ask(&site, "Ship?"), site.tip());
    site.agent("a", "dashboard --allow-answers --as-owner")
        .refused("owner_required");
    Ran::of(&mut site.loopx("dashboard --allow-answers --json")).refused("owner_required");
    for who in ["owner", "a"] {
        let served = Served::start(&site, who, "");
        let page = served.get("/").body;
        assert!(
            !page.contains("<form") && page.contains(&format!("loopx gate reject {}", &gate[..13])),
            "{page}"
        );
        assert_eq!(
            served
                .answer(&format!("gate={gate}&verdict=approved"))
                .status,
            403
        );
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn an_answer_meets_the_same_rules_as_on_the_command_line() {
    let site = Site::with_goal("");
    let choice = ask(&site, "'How many?' --option 2 --option 1");
    let commands = ["true", "echo"].map(|command| ask(&site, &format!("Run? --command {command}")));
    let asked_at = site.git("rev-parse HEAD");
    site.commit("Shown");
    let (served, shown) = (
        Served::start(&site, "owner", "--allow-answers"),
        site.git("rev-parse HEAD"),
    );
    assert!(
        served
            .get("/")
            .body
            .contains(&format!("name=\"commit\" value=\"{shown}\""))
    );
    site.commit("Never shown");
    let answer = |gate: &str, rest: &str| served.answer(&format!("gate={gate}&verdict={rest}"));
    let recorded =
        |gate: &str| site.owner(&format!("gate show {gate}")).ok()["gate"]["answer"].take();

    let version = served.get("/version").body;
    for (gate, rest) in [
        (&choice, "answered"),
        (&choice, "answered&option=0"),
        (&commands[0], "answered&text=yes"),
    ] {
        assert!(
            answer(gate, rest).body.starts_with("invalid_input"),
            "{rest}"
        );
    }
    assert_eq!(served.get("/version").body, version);
    assert_eq!(
        answer(&choice, "answered&option=1&text=%E6%B7%B1+%26%0D%0Amore").status,
        200
    );
    assert_ne!(served.get("/version").body, version);
    let first = recorded(&choice);
    assert_eq!(
        json!([first["option"], first["text"], first["via"], first["by"]]),
        json!(["2", "深 &\nmore", "dashboard", "owner"])
    );
    assert!(
        answer(&choice, "rejected")
            .body
            .starts_with("already_answered")
    );

    answer(&commands[0], "approved&text=");
    answer(&commands[1], &format!("approved&commit={shown}"));
    assert_eq!(
        commands
            .each_ref()
            .map(|gate| string(&recorded(gate)["code_commit"])),
        [asked_at, shown]
    );
    assert!(served.get("/").body.contains("Approved, not yet run"));
    site.assert_sound();
}

#[test]
fn an_export_is_one_inert_file_in_which_text_stays_text() {
    let site = hostile_site();
    site.owner("dashboard --export copy.html --dry-run").ok();
    assert!(!site.dir.join("copy.html").exists());
    site.owner("dashboard --export missing/copy.html")
        .refused("invalid_input");
    site.owner("dashboard --export copy.html -g nothing")
        .refused("not_found");
    site.at("outside")
        .owner("-C ../site dashboard --export copy.html")
        .ok();
    let page = site.read("copy.html");
    for absent in [
        "<script",
        "<img",
        "<form",
        "token=",
        "\x1b",
        "\u{202e}",
        site.dir.to_str().unwrap(),
    ] {
        assert!(!page.contains(absent), "{absent}");
    }
    let grant = [
        "Grant a goal",
        "Not a goal",
        "Audit",
        "lib&#x2f;**",
        "answers that you gave in chat",
        "<dt>Budget",
    ];
    for present in [
        "&lt;script&gt;",
        "{{ 7 * 7 }}",
        "goal:g",
        "goal:h",
        ">stale<",
        &site.tip()[..8],
    ]
    .iter()
    .chain(&grant)
    {
        assert!(page.contains(present), "{present}: {page}");
    }
}

#[test]
fn an_empty_or_damaged_store_gets_a_page_that_says_what_to_run() {
    Site::empty().owner("dashboard").refused("not_a_repository");
    let site = Site::new();
    let served = Served::start(&site, "a", "");
    let says = |words: &str| served.get("/").body.contains(words);
    assert!(says("loopx connect") && says("loopx start-goal"));
    site.owner("connect").ok();
    assert!(!says("loopx connect") && says("loopx start-goal"));
    site.owner("start-goal -g g --goal-text Work").ok();
    assert!(says("Nothing is waiting for you") && says("No turn yet"));
    site.forge(None, &[("goals/g/goal.yaml", Some("forged"))]);
    assert!(says("The state cannot be shown") && says("loopx repair"));
}

#[test]
fn a_large_goal_is_cut_and_says_what_is_left_out() {
    let site = Site::with_goal("");
    let root = site.add("Root");
    let plan: String = (0..300)
        .map(|n| format!("- text: Step {n}\n  after: [{root}]\n"))
        .collect();
    site.write("../plan.yaml", plan);
    site.owner("todo add --from ../plan.yaml").ok();
    let page = Served::start(&site, "a", "").get("/").body;
    assert!(
        page.contains("270 more") && page.contains("40 of 301 linked todos") && page.len() < 60_000,
        "{page}"
    );
}
