//! Server-sent events.

use memchr::{memchr2, memmem};

use super::{Take, error_event, gather};
use crate::turn::{Read, Unreadable};

/// What has come of an event that is not whole yet.
#[derive(Debug, Default)]
pub(crate) struct ServerSent {
    name: Vec<u8>,
    data: Vec<u8>,
    /// The start of a line that was cut.
    line: Vec<u8>,
    after_carriage_return: bool,
    has_had_line: bool,
}

impl ServerSent {
    pub(super) fn starting_with(bytes: &[u8]) -> Self {
        Self { line: bytes.to_vec(), ..Self::default() }
    }

    #[inline]
    fn is_between_events(&self) -> bool {
        self.name.is_empty() && self.data.is_empty() && self.line.is_empty()
    }

    /// Reads one event or one line, and gives how many bytes that took.
    #[inline]
    pub(super) fn read(&mut self, bytes: &[u8], take: Take<'_>) -> Read<usize> {
        if std::mem::take(&mut self.after_carriage_return) && bytes.starts_with(b"\n") {
            return Ok(1);
        }
        if self.is_between_events()
            && let Some((name, data, rest)) = usual_event(bytes)
        {
            self.has_had_line = true;
            dispatch(name, data, take)?;
            return Ok(bytes.len() - rest.len());
        }
        self.read_line(bytes, take)
    }

    fn read_line(&mut self, bytes: &[u8], take: Take<'_>) -> Read<usize> {
        let Some(end) = memchr2(b'\n', b'\r', bytes) else {
            gather(&mut self.line, bytes)?;
            return Ok(bytes.len());
        };
        self.has_had_line = true;
        self.after_carriage_return = bytes[end] == b'\r';
        let mut line = std::mem::take(&mut self.line);
        gather(&mut line, &bytes[..end])?;
        self.take_line(&line, take)?;
        // The next line can use its memory.
        line.clear();
        self.line = line;
        Ok(end + 1)
    }

    fn take_line(&mut self, line: &[u8], take: Take<'_>) -> Read<()> {
        if line.is_empty() {
            let outcome = dispatch(&self.name, &self.data, take);
            self.name.clear();
            self.data.clear();
            return outcome;
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.add_data(data)?;
        } else if let Some(name) = line.strip_prefix(b"event:") {
            name.clone_into(&mut self.name);
        } else if line.starts_with(b"error:") || !is_field(line) {
            // A proxy's page or a server's last words, written into the stream as they are.
            self.name = b"error".to_vec();
            self.add_data(line.strip_prefix(b"error:").unwrap_or(line))?;
        }
        Ok(())
    }

    fn add_data(&mut self, line: &[u8]) -> Read<()> {
        gather(&mut self.data, line)?;
        gather(&mut self.data, b"\n")
    }

    /// Ends the event that is open, and gives its data.
    pub(super) fn unterminated(&mut self) -> Read<Option<Vec<u8>>> {
        if self.is_between_events() {
            return Ok(None);
        }
        if self.lacks_line_ends() {
            return Err(Unreadable::Content("the events have no line breaks; feed the bytes as they came".into()));
        }
        let mut event = None;
        let mut take = |data: &[u8]| {
            event = Some(data.to_vec());
            Ok(())
        };
        self.read_line(b"\n", &mut take)?;
        self.read_line(b"\n", &mut take)?;
        Ok(event)
    }

    /// Whether the stream was fed as lines without their ends, so that all its events have run together.
    fn lacks_line_ends(&self) -> bool {
        let holds = |text: &[u8]| memmem::find(&self.line, text).is_some();
        !self.has_had_line && (holds(b"}data:") || (self.line.starts_with(b"event:") && holds(b"data:")))
    }
}

/// The name and the data of the event that `bytes` start with, and what follows it, if it is written as nearly all
/// are: perhaps a name, one line of data, and a blank line. Such an event is read where it lies.
#[inline]
fn usual_event(bytes: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (name, rest) = match bytes.strip_prefix(b"event:") {
        Some(named) => split_line(named)?,
        None => (&[][..], bytes),
    };
    let (data, rest) = split_line(rest.strip_prefix(b"data:")?)?;
    Some((name, data, after_line_end(rest)?))
}

#[inline]
fn split_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (line, rest) = bytes.split_at(memchr2(b'\n', b'\r', bytes)?);
    Some((line, after_line_end(rest)?))
}

#[inline]
fn after_line_end(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Some(rest),
        _ => None,
    }
}

#[inline]
fn dispatch(name: &[u8], data: &[u8], take: Take<'_>) -> Read<()> {
    match (name.trim_ascii(), data.trim_ascii()) {
        (b"ping", _) | (_, b"") => Ok(()),
        (b"error", said) => take(&error_event(said)),
        (_, data) => take(data),
    }
}

/// Whether a line is blank, a comment, a field, or the start of one.
fn is_field(line: &[u8]) -> bool {
    let mut name = line.trim_ascii().iter().take_while(|&&byte| byte != b':');
    name.all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
}
