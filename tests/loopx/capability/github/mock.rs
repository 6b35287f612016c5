//! A GitHub API on loopback, for the real `gh`.
//!
//! gh speaks plain HTTP to the host `github.localhost`, and sends that through `HTTP_PROXY`, which
//! is this server. Only the site of a [`Hub`] has gh on its PATH, and every one of its commands has
//! that variable.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::support::{Site, string};

pub const REPO: &str = "/repos/acme/site";
/// Where a request for a job's log is redirected to.
const DOWNLOADS: &str = "/downloads/";
const TOKEN: &str = "dummy-token";

/// A way for the API to fail.
#[derive(Clone)]
pub enum Trouble {
    /// A status, header lines that each end in CRLF, and a body.
    Reply(u16, &'static str, &'static str),
    /// No answer until the caller gives up.
    Hang,
}

/// All that the API knows. Paths are relative to `REPO`, except for `/user` and `/graphql`.
#[derive(Default)]
pub struct World {
    /// What each path answers. A list is served in pages, also inside `check_runs` or `statuses`.
    pub paths: HashMap<String, Value>,
    /// For the requests whose `METHOD path` contains this.
    pub trouble: Option<(&'static str, Trouble)>,
    /// The log of each job of GitHub Actions, by the job's id.
    pub logs: HashMap<String, String>,
    /// The body of each write that was accepted.
    pub posts: Vec<Value>,
    pub requests: usize,
}

/// The running API, and a repository that uses it.
#[derive(Clone)]
pub struct Hub {
    /// A clone of `acme/site`, whose `origin` is a bare repository next to it. gh is logged in as
    /// `owner`.
    pub site: Site,
    world: Arc<Mutex<World>>,
}

impl Hub {
    pub fn new() -> Self {
        let path = std::env::var_os("PATH").unwrap();
        let gh = std::env::split_paths(&path)
            .map(|dir| dir.join("gh"))
            .find(|file| file.is_file());
        let gh = gh.expect("these tests need gh, the GitHub CLI, on PATH");
        let mut site = Site::new();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        site.sh("git clone -q --bare . ../origin.git && git remote add origin ../origin.git && git fetch -q origin");
        let bin = site.at("gh-bin").dir;
        let proxy = format!("http://{}", listener.local_addr().unwrap());
        std::os::unix::fs::symlink(gh, bin.join("gh")).unwrap();
        site.vars = vec![
            (
                "PATH",
                format!("{}:{}", bin.display(), site.sh("echo \"$PATH\"")),
            ),
            ("GH_HOST", "github.localhost".into()),
            ("GH_REPO", "acme/site".into()),
            ("GH_TOKEN", TOKEN.into()),
            ("GH_ENTERPRISE_TOKEN", TOKEN.into()),
            ("GH_NO_UPDATE_NOTIFIER", "1".into()),
            ("HTTP_PROXY", proxy.clone()),
            // So that a request for any other host ends here too.
            ("HTTPS_PROXY", proxy),
        ];
        let hub = Self {
            site,
            world: Arc::default(),
        };
        hub.set("/user", json!({ "login": "owner" }));
        hub.set(
            "",
            json!({ "full_name": "acme/site", "default_branch": "main" }),
        );
        // The server must not keep the scratch folder alive, so it does not hold the site.
        let world = hub.world.clone();
        let origin = hub.site.dir.join("../origin.git");
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let world = world.clone();
                let origin = origin.clone();
                let tip = move |branch: &str| {
                    std::fs::read_to_string(origin.join("refs/heads").join(branch)).ok()
                };
                std::thread::spawn(move || serve(stream, &world, &tip));
            }
        });
        hub
    }

    /// Gives `origin` the address that it would have on GitHub. git still goes to the same folder.
    pub fn with_address(self) -> Self {
        let address = "http://github.localhost/acme/site.git";
        self.site.sh(&format!(
            "git config \"url.$(cd ../origin.git && pwd).insteadOf\" {address}
             git remote set-url origin {address}"
        ));
        self
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Sets what a path answers.
    pub fn set(&self, path: &str, value: Value) {
        self.world().paths.insert(path.to_owned(), value);
    }

    /// Makes the requests whose `METHOD path` contains this text fail, until [`Hub::recover`].
    pub fn trouble(&self, requests: &'static str, trouble: Trouble) {
        self.world().trouble = Some((requests, trouble));
    }

    pub fn recover(&self) {
        self.world().trouble = None;
    }

    /// Pushes HEAD to `branch`, and opens a pull request from it. An open one follows later pushes.
    pub fn open_pull(&self, number: u64, author: &str, branch: &str) {
        self.site.git(&format!(
            "push -q origin HEAD:refs/heads/{branch} HEAD:refs/pull/{number}/head"
        ));
        let mut pull = pull(number, author, branch, &self.site.git("rev-parse HEAD"));
        pull["base"]["sha"] = self.site.git("rev-parse origin/main").into();
        self.set(&format!("/pulls/{number}"), pull);
    }

    pub fn edit_pull(&self, number: u64, fields: Value) {
        let mut world = self.world();
        let pull = world.paths.get_mut(&format!("/pulls/{number}")).unwrap();
        pull.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
    }

    pub fn merge(&self, number: u64) {
        self.edit_pull(
            number,
            json!({ "state": "closed", "merged_at": "2030-01-08T09:00:00Z" }),
        );
    }
}

fn pull(number: u64, author: &str, branch: &str, commit: &str) -> Value {
    json!({
        "number": number, "title": "Add dark mode", "body": null, "user": { "login": author },
        "html_url": format!("http://github.localhost/acme/site/pull/{number}"),
        "state": "open", "merged_at": null, "mergeable": true,
        "head": { "ref": branch, "label": format!("acme:{branch}"), "sha": commit },
        "base": { "ref": "main", "sha": commit },
    })
}

/// Looks up the commit that a branch of `origin` was last pushed to.
type Tip<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Answers one request. Returns `None`, with no answer, if it is not one for this API.
fn serve(mut stream: TcpStream, world: &Mutex<World>, tip: Tip) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body =
        vec![0; header("Content-Length: ").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let mut words = head.first()?.split(' ');
    let method = words.next()?;
    let target = words.next()?.strip_prefix("http://api.github.localhost")?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let path = path.strip_prefix(REPO).unwrap_or(path);

    let mut world = world.lock().unwrap();
    world.requests += 1;
    let trouble = world
        .trouble
        .clone()
        .filter(|(requests, _)| format!("{method} {path}").contains(requests));
    let reply = match trouble {
        Some((_, Trouble::Hang)) => {
            drop(world);
            reader.read_to_end(&mut vec![]).ok()?;
            return Some(());
        }
        Some((_, Trouble::Reply(status, headers, body))) => Reply {
            status,
            headers: headers.to_owned(),
            body: body.to_owned(),
        },
        None => {
            world.follow_pushes(tip);
            let has_token = header("Authorization: ").is_some_and(|value| value.ends_with(TOKEN));
            if !has_token {
                refusal(401)
            } else if method == "GET" || method == "HEAD" {
                world.get(path, &serde_urlencoded::from_str(query).ok()?)
            } else if method == "PATCH" {
                world.patch(path, &serde_json::from_slice(&body).ok()?)
            } else {
                world.post(path, serde_json::from_slice(&body).ok()?, tip)
            }
        }
    };
    let Reply {
        status,
        headers,
        body,
    } = reply;
    let is_a_log = path.starts_with(DOWNLOADS);
    let kind = if is_a_log {
        "text/plain"
    } else {
        "application/json; charset=utf-8"
    };
    let fixed = format!("Content-Type: {kind}\r\nConnection: close");
    let length = body.len();
    let head = format!("HTTP/1.1 {status} Mock\r\n{headers}{fixed}\r\nContent-Length: {length}");
    write!(stream, "{head}\r\n\r\n{body}").ok()
}

struct Reply {
    status: u16,
    /// Lines that each end in CRLF.
    headers: String,
    body: String,
}

impl Reply {
    fn json(status: u16, value: &Value) -> Self {
        Self {
            status,
            headers: String::new(),
            body: value.to_string(),
        }
    }
}

fn refusal(status: u16) -> Reply {
    Reply::json(status, &json!({ "message": "The mock says no" }))
}

impl World {
    fn pulls(&mut self) -> impl Iterator<Item = &mut Value> {
        self.paths
            .values_mut()
            .filter(|value| value.get("head").is_some())
    }

    fn follow_pushes(&mut self, tip: Tip) {
        for pull in self.pulls().filter(|pull| pull["state"] == "open") {
            if let Some(commit) = pull["head"]["ref"].as_str().and_then(tip) {
                pull["head"]["sha"] = commit.trim().into();
            }
        }
    }

    fn get(&mut self, path: &str, query: &HashMap<String, String>) -> Reply {
        if let Some(reply) = self.get_log(path) {
            return reply;
        }
        let mut value = match (self.paths.get(path), path.rsplit('/').next()) {
            (Some(value), _) => value.clone(),
            (_, Some("pulls")) => {
                let is_asked = |pull: &Value| {
                    query
                        .get("head")
                        .is_none_or(|head| pull["head"]["label"] == **head)
                };
                self.pulls()
                    .map(|pull| pull.clone())
                    .filter(is_asked)
                    .collect()
            }
            (_, Some("reviews" | "comments" | "files")) => json!([]),
            (_, Some("check-runs")) => json!({ "check_runs": [] }),
            (_, Some("status")) => json!({ "state": "pending", "statuses": [] }),
            _ => return refusal(404),
        };
        let number = |name: &str, default| {
            query
                .get(name)
                .map_or(default, |text| text.parse::<usize>().unwrap())
        };
        let size = number("per_page", 30);
        let page = number("page", 1);
        let mut link = String::new();
        let inner = ["/check_runs", "/statuses"]
            .into_iter()
            .find(|key| value.pointer(key).is_some())
            .unwrap_or("");
        if let Some(list) = value.pointer_mut(inner).and_then(Value::as_array_mut) {
            if list.len() > page * size {
                let next = format!(
                    "http://api.github.localhost{REPO}{path}?per_page={size}&page={}",
                    page + 1
                );
                link = format!("Link: <{next}>; rel=\"next\"\r\n");
            }
            *list = list.drain(..).skip((page - 1) * size).take(size).collect();
        }
        Reply {
            headers: link,
            ..Reply::json(200, &value)
        }
    }

    fn get_log(&self, path: &str) -> Option<Reply> {
        if let Some(job) = path.strip_prefix(DOWNLOADS) {
            return Some(Reply {
                status: 200,
                headers: String::new(),
                body: self.logs.get(job)?.clone(),
            });
        }
        let job = path.strip_prefix("/actions/jobs/")?.strip_suffix("/logs")?;
        Some(Reply {
            status: 302,
            headers: format!("Location: http://api.github.localhost{DOWNLOADS}{job}\r\n"),
            body: String::new(),
        })
    }

    /// Changes a pull request's description.
    fn patch(&mut self, path: &str, sent: &Value) -> Reply {
        let Some(pull) = self.paths.get_mut(path) else {
            return refusal(404);
        };
        pull["body"] = sent["body"].clone();
        Reply::json(200, pull)
    }

    fn post(&mut self, path: &str, sent: Value, tip: Tip) -> Reply {
        if path == "/graphql" {
            let answer = self.paths.get(path);
            return answer.map_or(refusal(404), |answer| Reply::json(200, answer));
        }
        let mut made;
        if path == "/pulls" {
            let label = string(&sent["head"]);
            let branch = label.rsplit(':').next().unwrap();
            let is_taken = self
                .pulls()
                .any(|pull| pull["state"] == "open" && pull["head"]["label"] == label);
            if is_taken {
                return refusal(422);
            }
            let Some(commit) = tip(branch) else {
                return refusal(422);
            };
            let number = 100 + self.pulls().count() as u64;
            made = pull(number, "owner", branch, commit.trim());
            made["title"] = sent["title"].clone();
            made["body"] = sent["body"].clone();
            made["head"]["label"] = label.into();
            self.paths.insert(format!("/pulls/{number}"), made.clone());
        } else if path.ends_with("/reviews") {
            made = json!({ "id": 900 + self.posts.len(), "state": "COMMENTED", "user": { "login": "owner" } });
            made["commit_id"] = sent["commit_id"].clone();
            made["body"] = sent["body"].clone();
            let reviews = self.paths.entry(path.to_owned()).or_insert(json!([]));
            reviews.as_array_mut().unwrap().push(made.clone());
        } else {
            return refusal(404);
        }
        self.posts.push(sent);
        Reply::json(201, &made)
    }
}
