//! The bytes of a streamed response, cut anywhere, as JSON events.

use serde_json::Value;

use super::{Read, Unreadable};
use crate::json::Nesting;
use crate::limits;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Splits a stream into events. Its first byte tells the framing.
#[derive(Debug, Default)]
pub struct Events {
    buffer: Vec<u8>,
    /// The start of the first line or frame that has not been used, and how far it has been searched for its end.
    start: usize,
    searched: usize,
    framing: Option<Framing>,
}

#[derive(Debug)]
enum Framing {
    ServerSent(ServerSent),
    /// Objects one after another, or in an array: WebSocket messages, and Gemini without `alt=sse`.
    Objects(Nesting),
    /// `application/vnd.amazon.eventstream`.
    Amazon,
}

#[derive(Debug, Default)]
struct ServerSent {
    name: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
    has_had_line: bool,
}

impl Events {
    pub fn push(&mut self, bytes: &[u8]) -> Read<()> {
        self.buffer.drain(..self.start);
        (self.start, self.searched) = (0, self.searched - self.start);
        let gathered = if let Some(Framing::ServerSent(event)) = &self.framing { event.data.len() } else { 0 };
        if gathered + self.buffer.len() > limits::TEXT_BYTES {
            return Err(Unreadable::Content("an event is longer than 64 MiB".into()));
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    /// The next whole event.
    pub fn next_event(&mut self) -> Read<Option<Vec<u8>>> {
        if self.framing.is_none() {
            self.detect();
        }
        loop {
            let unsearched = &self.buffer[self.searched..];
            let end = match &mut self.framing {
                None => return Ok(None),
                Some(Framing::ServerSent(_)) => memchr::memchr2(b'\n', b'\r', unsearched).map(|end| end + 1),
                Some(Framing::Objects(nesting)) => {
                    if self.searched == self.start {
                        let is_between = |byte: &&u8| byte.is_ascii_whitespace() || b"[,]".contains(byte);
                        self.start += unsearched.iter().take_while(is_between).count();
                        (self.searched, *nesting) = (self.start, Nesting::default());
                    }
                    nesting.advance(&self.buffer[self.searched..])
                }
                Some(Framing::Amazon) => {
                    match unsearched.first_chunk().map(|&length| u32::from_be_bytes(length) as usize) {
                        Some(length) if length <= unsearched.len() => Some(length.max(size_of::<u32>())),
                        _ => return Ok(None),
                    }
                }
            };
            let Some(end) = end else {
                self.searched = self.buffer.len();
                return Ok(None);
            };
            self.searched += end;
            let unit = &self.buffer[std::mem::replace(&mut self.start, self.searched)..self.searched];
            let event = match &mut self.framing {
                Some(Framing::ServerSent(event)) => event.line(unit),
                Some(Framing::Amazon) => Some(amazon_event(unit).ok_or_else(damaged)?),
                _ => Some(unit.to_vec()),
            };
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// The last event of a server that leaves out the blank line after it. It may also be one that was cut.
    pub fn unterminated(&self) -> Option<Vec<u8>> {
        let Some(Framing::ServerSent(event)) = &self.framing else { return None };
        let mut event = ServerSent { name: event.name.clone(), data: event.data.clone(), ..ServerSent::default() };
        event.line(&[&self.buffer[self.start..], b"\n"].concat()).or_else(|| event.line(b"\n"))
    }

    /// Whether the stream was fed as lines without their ends, so that all its events have run together.
    pub fn lacks_line_ends(&self) -> bool {
        let line = &self.buffer[self.start..];
        let holds = |text: &[u8]| memchr::memmem::find(line, text).is_some();
        matches!(&self.framing, Some(Framing::ServerSent(event)) if !event.has_had_line)
            && (holds(b"}data:") || (line.starts_with(b"event:") && holds(b"data:")))
    }

    /// Blanks and byte order marks are skipped in any order, so that it does not matter where a piece ends.
    fn detect(&mut self) {
        let mut content = self.buffer[self.start..].trim_ascii_start();
        while let Some(rest) = content.strip_prefix(BYTE_ORDER_MARK) {
            content = rest.trim_ascii_start();
        }
        self.start = self.buffer.len() - content.len();
        self.searched = self.start;
        if BYTE_ORDER_MARK.starts_with(content) {
            return;
        }
        self.framing = content.first().map(|first| match first {
            // The high byte of the length of a frame.
            0 => Framing::Amazon,
            b'{' | b'[' => Framing::Objects(Nesting::default()),
            _ => Framing::ServerSent(ServerSent::default()),
        });
    }
}

impl ServerSent {
    /// Takes a line with its last byte, which ends it. Gives the event that a blank line completes.
    fn line(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        let (&end, line) = line.split_last()?;
        self.has_had_line = true;
        let follows_carriage_return = std::mem::replace(&mut self.after_carriage_return, end == b'\r');
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name = name.trim_ascii().to_vec();
        } else if line.starts_with(b"error:") || !is_field(line) {
            // A proxy's page or a server's last words, written into the stream as they are.
            self.name = b"error".to_vec();
            self.data.extend_from_slice(line.strip_prefix(b"error:").unwrap_or(line));
            self.data.push(b'\n');
        } else if line.is_empty() && !(follows_carriage_return && end == b'\n') {
            let (name, data) = (std::mem::take(&mut self.name), std::mem::take(&mut self.data));
            return match (&name[..], data.trim_ascii()) {
                (b"ping", _) | (_, b"" | b"[DONE]") => None,
                (b"error", said) => Some(error_event(said)),
                _ => Some(data),
            };
        }
        None
    }
}

/// Whether a line is blank, a comment, a field, or the start of one.
fn is_field(line: &[u8]) -> bool {
    let mut name = line.trim_ascii().iter().take_while(|&&byte| byte != b':');
    name.all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
}

fn error_event(said: &[u8]) -> Vec<u8> {
    let error = match serde_json::from_slice(said) {
        Ok(Value::Object(mut fields)) => fields.remove("error").filter(|own| !own.is_null()).unwrap_or(fields.into()),
        _ => String::from_utf8_lossy(said).into(),
    };
    serde_json::json!({"error": error}).to_string().into()
}

fn damaged() -> Unreadable {
    Unreadable::Content("a frame of the event stream is damaged".into())
}

/// A frame as `{event type: payload}`, which is how the AWS SDKs give it.
fn amazon_event(frame: &[u8]) -> Option<Vec<u8>> {
    const STRING: u8 = 7;
    let (content, &checksum) = frame.split_last_chunk()?;
    (crc32fast::hash(content) == u32::from_be_bytes(checksum)).then_some(())?;
    let headers_length = u32::from_be_bytes(*content.get(4..)?.first_chunk()?) as usize;
    let (mut headers, payload) = content.get(12..)?.split_at_checked(headers_length)?;
    let (mut name, mut failure) = (None, payload);
    while let [name_length, rest @ ..] = headers {
        let (key, [STRING, high, low, rest @ ..]) = rest.split_at_checked(usize::from(*name_length))? else {
            return None;
        };
        let value;
        (value, headers) = rest.split_at_checked(usize::from(u16::from_be_bytes([*high, *low])))?;
        match key {
            b":event-type" | b":exception-type" => name = Some(Value::from(String::from_utf8_lossy(value))),
            b":error-message" => failure = value,
            _ => {}
        }
    }
    Some(name.map_or_else(|| error_event(failure), |name| [format!("{{{name}:").as_bytes(), payload, b"}"].concat()))
}
