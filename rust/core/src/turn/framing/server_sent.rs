//! Server-sent events.

use std::ops::Range;

use memchr::{memchr2, memmem};

use super::{Event, Take, error_event, gather};
use crate::json::scan;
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
    pub(super) fn is_between_events(&self) -> bool {
        self.has_had_line && !self.after_carriage_return && !self.is_in_event()
    }

    #[inline]
    fn is_in_event(&self) -> bool {
        !(self.name.is_empty() && self.data.is_empty() && self.line.is_empty())
    }

    /// Reads one event or one line, and gives how many bytes that took.
    #[inline]
    pub(super) fn read(&mut self, bytes: &[u8], take: Take<'_>) -> Read<usize> {
        if std::mem::take(&mut self.after_carriage_return) && bytes.starts_with(b"\n") {
            return Ok(1);
        }
        if !self.is_in_event()
            && let Some((data, len)) = usual_event(bytes)
        {
            self.has_had_line = true;
            take(Event { data: &bytes[data.clone()], frame: Some((&bytes[..len], data.start)) })?;
            return Ok(len);
        }
        self.read_line(bytes, take)
    }

    #[inline(never)]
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
        if !self.is_in_event() {
            return Ok(None);
        }
        if self.lacks_line_ends() {
            return Err(Unreadable::Content("the events have no line breaks; feed the bytes as they came".into()));
        }
        let mut event = None;
        let mut take = |ended: Event<'_>| {
            event = Some(ended.data.to_vec());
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

/// Where the data of the event at the start of `bytes` is, and the event's length, if it is written as nearly all are:
/// perhaps a name, one line with an object, and a blank line. Such an event is read where it lies.
#[inline]
fn usual_event(bytes: &[u8]) -> Option<(Range<usize>, usize)> {
    let mut pos = 0;
    if let Some(named) = bytes.strip_prefix(b"event:") {
        let name = &named[..scan::find_special(named, 0)];
        if matches!(name.trim_ascii(), b"ping" | b"error") {
            return None;
        }
        pos = after_line_end(bytes, "event:".len() + name.len())?;
    }
    let start = match bytes[pos..].strip_prefix(b"data:")? {
        [b' ', b'{', ..] => pos + "data: ".len(),
        [b'{', ..] => pos + "data:".len(),
        _ => return None,
    };
    let end = start + memchr2(b'\n', b'\r', &bytes[start..])?;
    let len = after_line_end(bytes, after_line_end(bytes, end)?)?;
    Some((start..start + bytes[start..end].trim_ascii_end().len(), len))
}

/// The position after the line end that is at `pos`.
#[inline]
fn after_line_end(bytes: &[u8], pos: usize) -> Option<usize> {
    match bytes[pos..] {
        [b'\n', ..] => Some(pos + 1),
        [b'\r', b'\n', ..] => Some(pos + 2),
        _ => None,
    }
}

fn dispatch(name: &[u8], data: &[u8], take: Take<'_>) -> Read<()> {
    match (name.trim_ascii(), data.trim_ascii()) {
        (b"ping", _) | (_, b"") => Ok(()),
        (b"error", said) => take(error_event(said)[..].into()),
        (_, data) => take(data.into()),
    }
}

/// Whether a line is blank, a comment, a field, or the start of one.
fn is_field(line: &[u8]) -> bool {
    let mut name = line.trim_ascii().iter().take_while(|&&byte| byte != b':');
    name.all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
}
