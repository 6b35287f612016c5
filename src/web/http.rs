//! One bounded request and one response for each connection.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

const MAX_HEAD_BYTES: usize = 32 * 1024;
/// Room for the longest answer, however it is encoded.
const MAX_BODY_BYTES: usize = 256 * 1024;
/// For a whole request, so that a slow sender cannot keep its thread.
const PATIENCE: Duration = Duration::from_secs(10);

const ALWAYS: &str = "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'\r\n\
    Cross-Origin-Opener-Policy: same-origin\r\nCross-Origin-Resource-Policy: same-origin\r\n\
    Referrer-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n";

#[derive(Clone, Copy, Debug)]
pub enum Status {
    Ok = 200,
    BadRequest = 400,
    Forbidden = 403,
    NotFound = 404,
    Conflict = 409,
    ContentTooLarge = 413,
}

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub host: Option<String>,
    pub origin: Option<String>,
    pub body: Vec<u8>,
}

pub struct Response {
    pub status: Status,
    pub media_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn ok(media_type: &'static str, body: impl Into<String>) -> Self {
        Self {
            status: Status::Ok,
            media_type,
            body: body.into(),
        }
    }

    pub fn refusal(status: Status, why: &str) -> Self {
        Self {
            status,
            media_type: "text/plain",
            body: format!("{why}\n"),
        }
    }
}

/// A stream whose reads share one deadline.
struct Timed<'a>(&'a TcpStream, Instant);

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A timeout of zero is an error, which is what a passed deadline should be.
        self.0
            .set_read_timeout(Some(self.1.saturating_duration_since(Instant::now())))?;
        self.0.read(buffer)
    }
}

/// The request with what has come of its body, and the body's full length. None while the head is incomplete.
fn parse(bytes: &[u8]) -> Result<Option<(Request, usize)>, Status> {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(end) = head.parse(bytes).map_err(|_| Status::BadRequest)? else {
        return Ok(None);
    };
    let header = |name: &str| {
        let mut found = head
            .headers
            .iter()
            .filter(|header| header.name.eq_ignore_ascii_case(name));
        let first = found
            .next()
            .map(|header| String::from_utf8_lossy(header.value).into_owned());
        if found.next().is_some() {
            Err(Status::BadRequest)
        } else {
            Ok(first)
        }
    };
    if header("Transfer-Encoding")?.is_some() {
        return Err(Status::BadRequest);
    }
    let length = header("Content-Length")?
        .map_or(Ok(0), |length| length.parse())
        .map_err(|_| Status::BadRequest)?;
    let target = head.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let request = Request {
        method: head.method.unwrap_or_default().to_owned(),
        path: path.to_owned(),
        query: query.to_owned(),
        host: header("Host")?,
        origin: header("Origin")?,
        body: bytes[end..].to_vec(),
    };
    Ok(Some((request, length)))
}

/// None if the peer went away or fell silent, as a browser's spare connection does.
fn read(mut source: Timed) -> Result<Option<Request>, Status> {
    let (mut bytes, mut chunk) = (vec![], [0; 4096]);
    let (mut request, length) = loop {
        let Ok(count @ 1..) = source.read(&mut chunk) else {
            return Ok(None);
        };
        bytes.extend(&chunk[..count]);
        match parse(&bytes)? {
            Some((_, length)) if length > MAX_BODY_BYTES => return Err(Status::ContentTooLarge),
            Some(parsed) => break parsed,
            None if bytes.len() > MAX_HEAD_BYTES => return Err(Status::ContentTooLarge),
            None => {}
        }
    };
    let received = request.body.len().min(length);
    request.body.resize(length, 0);
    Ok(source
        .read_exact(&mut request.body[received..])
        .ok()
        .map(|()| request))
}

pub fn exchange(
    mut stream: &TcpStream,
    respond: impl FnOnce(&Request) -> Response,
) -> io::Result<()> {
    let (
        Response {
            status,
            media_type,
            body,
        },
        is_head,
    ) = match read(Timed(stream, Instant::now() + PATIENCE)) {
        Ok(Some(request)) => (respond(&request), request.method == "HEAD"),
        Ok(None) => return Ok(()),
        Err(status @ Status::ContentTooLarge) => (
            Response::refusal(status, "The request is too large."),
            false,
        ),
        Err(status) => (
            Response::refusal(status, "The request is not HTTP that the dashboard reads."),
            false,
        ),
    };
    let head = format!(
        "HTTP/1.1 {} {status:?}\r\nContent-Type: {media_type}; charset=utf-8\r\nContent-Length: {}\r\n{ALWAYS}\r\n",
        status as u16,
        body.len()
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all((head + if is_head { "" } else { &body }).as_bytes())?;
    // Closing on unread bytes would reset the connection, and the peer would lose the response.
    stream.shutdown(Shutdown::Write)?;
    io::copy(
        &mut Timed(stream, Instant::now() + Duration::from_secs(1)),
        &mut io::sink(),
    )
    .map(drop)
}
