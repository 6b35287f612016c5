//! The page in headless Chromium: `cargo test --test loopx dashboard::browser -- --ignored`.

use serde_json::json;

use super::chromium::{Browser, DOWN, ENTER, TAB};
use super::rig::Served;
use super::{HOSTILE, ask, hostile_site};
use crate::support::{Site, string};

/// JavaScript that is true if the page needs no sideways scrolling.
const FITS: &str = "document.documentElement.scrollWidth <= innerWidth";

/// A goal in mid-flight, with something in every lane.
fn busy_site() -> Site {
    let site = Site::with_goal(
        "--write-scope 'src/**' --validation-command 'sh tests/check.sh' --quota-turns 8",
    );
    let survey = site.add("'Move the colours into CSS variables'");
    let palette = site.add(&format!("'Add the dark palette' --after {survey}"));
    let toggle = site.add(&format!("'Add a toggle to the header' --after {survey}"));
    let charts = site.add(&format!("'Recolour the charts' --after {palette}"));
    let remember = site.add(&format!("'Remember the choice' --after {toggle}"));
    site.add(&format!("'Check contrast on every page' --after {palette}"));
    site.add(&format!(
        "'Write the release note' --after {charts} --after {remember} --after {survey}"
    ));
    let turns = [
        (&survey, "claude", "41 colours are now 9 variables"),
        (&palette, "codex", "Greys, not pure black"),
        (&toggle, "claude", "A button with aria-pressed"),
    ];
    for (todo, agent, summary) in turns {
        site.wait_minutes(50);
        site.agent(agent, &format!("todo claim {todo}")).ok();
        site.wait_minutes(35);
        site.write("src/app.css", format!("/* dark: {summary} */\n"));
        site.agent(
            agent,
            &format!("todo complete --summary '{summary}' --tokens 48000"),
        )
        .ok();
        site.commit(summary);
    }
    site.agent("claude", &format!("todo claim {remember}")).ok();
    site.write("src/theme.js", "const KEY = 'theme';\n");
    site.agent("claude", "todo release --reason 'The key is chosen'")
        .ok();
    site.commit("Choose the key");
    let options = "--option 'Follow the system' --option 'Always start light'";
    ask(
        &site,
        &format!("'Which theme should a first visit get?' {options} --blocks {remember}"),
    );
    site.agent("codex", &format!("todo claim {charts}")).ok();
    site.wait_minutes(10);
    site
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_page_follows_the_ref_and_takes_an_answer_by_keyboard() {
    let site = busy_site();
    let served = Served::start(&site, "owner", "--allow-answers");
    let browser = Browser::start(&site);
    browser.open(&served.url);
    let mut backgrounds = vec![];
    for (name, width, scheme) in [
        ("light", 1280, "light"),
        ("dark", 1280, "dark"),
        ("phone", 360, "light"),
    ] {
        browser.screen(width, scheme);
        browser.photograph(name);
        assert_eq!(browser.eval(FITS), true, "{name}");
        backgrounds.push(browser.eval("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
    let lanes = "[...document.querySelectorAll('.column')].map(lane => lane.querySelectorAll('.card').length)";
    assert_eq!(browser.eval(lanes), json!([1, 1, 1, 1, 3]));
    for (part, count) in [
        (".node", 7),
        (".edge", 8),
        (".timeline > li", 5),
        (".curve", 3),
    ] {
        let found = browser.eval(&format!("document.querySelectorAll('{part}').length"));
        assert_eq!(found, count, "{part}");
    }

    // The skip link, the gate's evidence, its second option, and then its text.
    browser.press(&format!("{TAB}{ENTER}{TAB}{ENTER}{TAB}{DOWN}{TAB}Half a"));
    browser.eval("document.querySelector('.graph').scrollLeft = 90");
    site.add("'Added meanwhile'");
    ask(&site, "'Asked meanwhile?'");
    browser.wait_for(
        "document.title.startsWith('(2)') && document.body.innerText.includes('Added meanwhile')",
    );
    // The update keeps what the reader had opened and scrolled.
    assert_eq!(browser.eval("document.querySelector('details').open"), true);
    assert_eq!(
        browser.eval("document.querySelector('.graph').scrollLeft"),
        90
    );
    browser.press(&format!(" thought{TAB}"));
    browser.eval("new Promise(settled => setTimeout(settled, 800))");
    browser.press(ENTER);
    browser.wait_for("document.title.startsWith('(1)')");
    let answer = &site.owner("gate list --status answered").ok()["gates"][0]["answer"];
    assert_eq!(answer["option"], "Always start light");
    assert_eq!(answer["text"], "Half a thought");
    assert_eq!(browser.eval("document.activeElement.id"), "attention");
    assert_eq!(browser.eval("document.querySelector('textarea').value"), "");

    let origins = "[...new Set(performance.getEntriesByType('resource').map(entry => new URL(entry.name).origin))]";
    assert_eq!(
        browser.eval(origins),
        json!([format!("http://127.0.0.1:{}", served.port)])
    );
    assert_eq!(browser.complaints(), [""; 0]);
    drop(served);
    browser.wait_for("document.body.innerText.includes('Not updating')");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn hostile_text_stays_text_and_fits_a_phone_live_and_exported() {
    let site = hostile_site();
    site.owner("dashboard --export ../copy.html").ok();
    let served = Served::start(&site, "owner", "--allow-answers");
    let browser = Browser::start(&site);
    browser.screen(320, "dark");
    for url in [
        served.url.clone(),
        format!("file://{}/copy.html", site.root.path().display()),
    ] {
        browser.open(&url);
        assert!(
            string(&browser.eval("document.querySelector('.concern h3').innerText"))
                .starts_with(HOSTILE)
        );
        assert_eq!(
            browser.eval("document.querySelectorAll('body script, img, [onerror]').length"),
            0
        );
        assert_eq!(browser.eval(FITS), true);
        assert_eq!(
            browser.eval("getComputedStyle(document.body).backgroundColor"),
            "rgb(15, 16, 21)"
        );
        assert_eq!(browser.complaints(), [""; 0]);
    }
    browser.screen(1280, "dark");
    browser.photograph("hostile");
}
