//! A chat service on loopback, for the webhook to post to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::TOKEN;

/// Keeps the body of each request, and gives the reply that was last set.
pub struct Chat {
    pub address: String,
    bodies: Arc<Mutex<Vec<Value>>>,
    reply: Arc<Mutex<Reply>>,
}

#[derive(Clone)]
struct Reply {
    status: u16,
    text: String,
}

impl Chat {
    /// Starts a server whose address has this path, and which answers 200 with this text.
    pub fn new(path: &str, text: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let reply = Reply {
            status: 200,
            text: text.into(),
        };
        let chat = Self {
            address: format!("http://{}{path}/{TOKEN}", listener.local_addr().unwrap()),
            bodies: Arc::default(),
            reply: Arc::new(Mutex::new(reply)),
        };
        let address = chat.address.clone();
        let bodies = chat.bodies.clone();
        let reply = chat.reply.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = stream.unwrap();
                let body = read_post(&stream);
                bodies.lock().unwrap().push(body);
                let Reply { status, text } = reply.lock().unwrap().clone();
                let length = text.len();
                let head = format!(
                    "HTTP/1.1 {status} X\r\nLocation: {address}\r\nContent-Length: {length}"
                );
                // The write may fail, since loopx ends curl when a reply is too long.
                let _ = write!(stream, "{head}\r\nConnection: close\r\n\r\n{text}");
            }
        });
        chat
    }

    /// Sets the reply to all later requests.
    pub fn answer(&self, status: u16, text: &str) {
        *self.reply.lock().unwrap() = Reply {
            status,
            text: text.into(),
        };
    }

    /// Removes and returns the bodies that have arrived.
    pub fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.bodies.lock().unwrap())
    }
}

/// Reads a request, which must post JSON to the secret address. Returns its body.
fn read_post(stream: &std::net::TcpStream) -> Value {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.strip_prefix(name))
            .unwrap()
    };
    assert!(head[0].starts_with("POST "), "{head:?}");
    assert!(head[0].contains(TOKEN), "{head:?}");
    assert!(
        header("Content-Type: ").starts_with("application/json"),
        "{head:?}"
    );
    let length = header("Content-Length: ").parse().unwrap();
    serde_json::from_reader(reader.take(length)).unwrap()
}
