//! Headless Chromium, driven through ChromeDriver.

use std::process::{Command, Stdio};

use rustix::process::geteuid;
use serde_json::{Value, json};

use super::rig::{Running, request};
use crate::support::{Site, each, string, until};

/// WebDriver's codes for keys.
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const DOWN: &str = "\u{e015}";

/// One browser window, which can reach only loopback.
pub struct Browser {
    _driver: Running,
    port: u16,
    session: String,
}

impl Browser {
    pub fn start(site: &Site) -> Self {
        let mut command = Command::new("chromedriver");
        command
            .arg("--port=0")
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", &site.home)
            .env("TMPDIR", site.root.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut driver = Running::start(&mut command);
        let line = driver.line_with("started successfully");
        let port = line
            .trim_end_matches('.')
            .rsplit(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars";
        let mut args: Vec<&str> = flags.split(' ').collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if geteuid().is_root() {
            args.push("--no-sandbox");
        }
        let wanted = json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        let mut browser = Self {
            _driver: driver,
            port,
            session: String::new(),
        };
        let session = browser.call("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session = format!("/{}", string(&session["sessionId"]));
        browser
    }

    /// Sends a WebDriver command, which must succeed.
    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let line = format!("POST /session{}{path}", self.session);
        let host = format!("Host: 127.0.0.1:{}", self.port);
        let got = request(self.port, &line, &[host], &body.to_string());
        assert_eq!(got.status, 200, "{}", got.body);
        serde_json::from_str::<Value>(&got.body).unwrap()["value"].take()
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.call(
            "/goog/cdp/execute",
            json!({ "cmd": command, "params": params }),
        )
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    /// The value of a JavaScript expression in the page.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.call(
            "/execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
    }

    #[track_caller]
    pub fn wait_for(&self, condition: &str) {
        until(|| self.eval(condition) == true);
    }

    pub fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key }));
        let actions: Vec<Value> = keys.chars().flat_map(stroke).collect();
        self.call(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": actions }] }),
        );
    }

    /// Sets the window's width, and the `light` or `dark` colour scheme.
    pub fn screen(&self, width: u32, scheme: &str) {
        let metrics =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// Script errors, failed requests, and whatever the page's policy had to block.
    pub fn complaints(&self) -> Vec<String> {
        each(
            &self.call("/se/log", json!({ "type": "browser" })),
            "message",
        )
    }

    /// Saves the whole page under `target/tmp/`, for a person to look at.
    pub fn photograph(&self, name: &str) {
        let clip = self.eval(
            "({ x: 0, y: 0, width: innerWidth, height: document.body.scrollHeight, scale: 1 })",
        );
        let shot = self.devtools(
            "Page.captureScreenshot",
            json!({ "clip": clip, "captureBeyondViewport": true }),
        );
        let png =
            <base64ct::Base64 as base64ct::Encoding>::decode_vec(&string(&shot["data"])).unwrap();
        std::fs::write(
            format!("{}/dashboard-{name}.png", env!("CARGO_TARGET_TMPDIR")),
            png,
        )
        .unwrap();
    }
}
