//! A running dashboard, a client for it, and headless Chromium behind ChromeDriver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};

use crate::support::*;

/// A process that ends with its test, and takes its children along.
struct Running(Child);

impl Running {
    fn start(command: &mut Command) -> Self {
        Self(
            command
                .process_group(0)
                .spawn()
                .unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program())),
        )
    }

    fn line_with(&mut self, words: &str) -> String {
        BufReader::new(self.0.stdout.as_mut().unwrap())
            .lines()
            .map(Result::unwrap)
            .find(|line| line.contains(words))
            .unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub struct Got {
    pub status: u16,
    pub head: String,
    pub body: String,
}

/// Sends these very bytes.
pub fn send(port: u16, request: &str) -> Got {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let (mut reader, mut head, mut body) = (BufReader::new(stream), String::new(), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("Content-Length:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    reader.take(length).read_to_string(&mut body).unwrap();
    Got {
        status: head[9..12].parse().unwrap(),
        head,
        body,
    }
}

pub fn request(port: u16, line: &str, headers: &[String], body: &str) -> Got {
    let headers: String = headers
        .iter()
        .map(|header| format!("{header}\r\n"))
        .collect();
    send(
        port,
        &format!(
            "{line} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        ),
    )
}

pub struct Served {
    _process: Running,
    pub url: String,
    pub port: u16,
    pub token: String,
}

impl Served {
    pub fn start(site: &Site, who: &str, flags: &str) -> Self {
        Self::of(&mut site.command(who, &format!("dashboard --json {flags}")))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut process = Running::start(command);
        let url = string(&serde_json::from_str::<Value>(&process.line_with("url")).unwrap()["url"]);
        let (port, token) = url
            .strip_prefix("http://127.0.0.1:")
            .unwrap()
            .split_once("/?token=")
            .unwrap();
        Self {
            _process: process,
            port: port.parse().unwrap(),
            token: token.to_owned(),
            url,
        }
    }

    pub fn host(&self) -> String {
        format!("Host: 127.0.0.1:{}", self.port)
    }

    pub fn origin(&self) -> String {
        format!("Origin: http://127.0.0.1:{}", self.port)
    }

    pub fn get(&self, path: &str) -> Got {
        request(
            self.port,
            &format!("GET {path}?token={}", self.token),
            &[self.host()],
            "",
        )
    }

    pub fn answer(&self, form: &str) -> Got {
        request(
            self.port,
            &format!("POST /answer?token={}", self.token),
            &[self.host(), self.origin()],
            form,
        )
    }
}

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const DOWN: &str = "\u{e015}";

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
        args.extend(geteuid().is_root().then_some("--no-sandbox"));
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

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let (line, host) = (
            format!("POST /session{}{path}", self.session),
            format!("Host: 127.0.0.1:{}", self.port),
        );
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
