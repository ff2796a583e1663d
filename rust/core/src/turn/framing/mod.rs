//! The bytes of a streamed response, cut anywhere, as JSON events.

mod amazon;
mod server_sent;

use super::{Read, Unreadable};
use crate::json::Nesting;
use crate::limits;
use server_sent::ServerSent;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, Clone, Copy)]
pub(crate) struct Event<'a> {
    pub data: &'a [u8],
    /// For a server-sent event that came in one piece: all its bytes, and where the data starts in them.
    pub frame: Option<(&'a [u8], usize)>,
}

impl<'a> From<&'a [u8]> for Event<'a> {
    fn from(data: &'a [u8]) -> Self {
        Self { data, frame: None }
    }
}

type Take<'a> = &'a mut dyn FnMut(Event<'_>) -> Read<()>;

/// Splits a stream into events. Its first byte tells the framing.
#[derive(Debug)]
pub(crate) enum Events {
    /// Only blanks have come, and this many bytes of a byte order mark.
    Unknown(usize),
    ServerSent(ServerSent),
    /// Objects one after another, or in an array: WebSocket messages, and Gemini without `alt=sse`.
    Objects(Objects),
    /// `application/vnd.amazon.eventstream`, with the start of a frame.
    Amazon(Vec<u8>),
}

impl Default for Events {
    fn default() -> Self {
        Self::Unknown(0)
    }
}

impl Events {
    /// Reads some of `bytes`, which are not empty, and gives how many. If they complete an event, `take` gets that.
    #[inline]
    pub(crate) fn read(&mut self, bytes: &[u8], take: Take<'_>) -> Read<usize> {
        match self {
            Self::ServerSent(events) => events.read(bytes, take),
            Self::Objects(objects) => objects.read(bytes, take),
            Self::Amazon(frame) => amazon::read(frame, bytes, take),
            &mut Self::Unknown(marked) => Ok(self.detect(bytes[0], marked)),
        }
    }

    /// Whether the next byte starts a server-sent event. The caller may then take a whole one itself.
    #[inline]
    pub(crate) fn is_between_server_sent(&self) -> bool {
        matches!(self, Self::ServerSent(events) if events.is_between_events())
    }

    /// Skips a blank or a byte of a byte order mark, or else chooses the framing. Gives how many bytes it took.
    fn detect(&mut self, byte: u8, marked: usize) -> usize {
        if byte == BYTE_ORDER_MARK[marked] {
            *self = Self::Unknown((marked + 1) % BYTE_ORDER_MARK.len());
            return 1;
        }
        if marked == 0 && byte.is_ascii_whitespace() {
            return 1;
        }
        *self = match (marked, byte) {
            // The high byte of the length of a frame.
            (0, 0) => Self::Amazon(Vec::new()),
            (0, b'{' | b'[') => Self::Objects(Objects::default()),
            _ => Self::ServerSent(ServerSent::starting_with(&BYTE_ORDER_MARK[..marked])),
        };
        0
    }

    /// The last event of a server that leaves out the blank line after it. It may also be one that was cut.
    pub(crate) fn unterminated(&mut self) -> Read<Option<Vec<u8>>> {
        match self {
            Self::ServerSent(events) => events.unterminated(),
            _ => Ok(None),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Objects {
    /// The start of an object that was cut.
    start: Vec<u8>,
    nesting: Nesting,
}

impl Objects {
    /// Reads up to the end of one object, and gives how many bytes that took.
    fn read(&mut self, bytes: &[u8], take: Take<'_>) -> Read<usize> {
        let is_between = |byte: &u8| byte.is_ascii_whitespace() || b"[,]".contains(byte);
        if self.start.is_empty() && is_between(&bytes[0]) {
            return Ok(1);
        }
        let Some(end) = self.nesting.advance(bytes) else {
            gather(&mut self.start, bytes)?;
            return Ok(bytes.len());
        };
        let mut object = std::mem::take(self).start;
        if object.is_empty() {
            take(bytes[..end].into())?;
        } else {
            gather(&mut object, &bytes[..end])?;
            take(object[..].into())?;
        }
        Ok(end)
    }
}

/// Adds to a part of an event that is not whole yet.
fn gather(part: &mut Vec<u8>, more: &[u8]) -> Read<()> {
    if part.len() + more.len() > limits::TEXT_BYTES {
        return Err(Unreadable::Content("an event is longer than 64 MiB".into()));
    }
    part.extend_from_slice(more);
    Ok(())
}

/// What a server said of a failure, as an event in the form that all APIs have for errors.
fn error_event(said: &[u8]) -> Vec<u8> {
    let error = match serde_json::from_slice(said) {
        Ok(serde_json::Value::Object(mut fields)) => {
            let inner = fields.remove("error").filter(|inner| !inner.is_null());
            inner.unwrap_or(fields.into())
        }
        _ => String::from_utf8_lossy(said).into(),
    };
    serde_json::json!({"error": error}).to_string().into()
}

#[cfg(test)]
mod tests {
    use super::{Event, Events};

    fn events_of(stream: &str, piece_len: usize) -> Vec<String> {
        let mut events = Events::default();
        let mut found = Vec::new();
        let mut take = |event: Event<'_>| {
            found.push(String::from_utf8_lossy(event.data).into_owned());
            Ok(())
        };
        for mut piece in stream.as_bytes().chunks(piece_len) {
            while !piece.is_empty() {
                piece = &piece[events.read(piece, &mut take).unwrap()..];
            }
        }
        found
    }

    #[test]
    fn the_events_are_the_same_wherever_the_stream_is_cut() {
        let streams = [
            "data: {}\n\nevent: a\ndata:{\"b\":1}\n\n",
            "\u{feff}data: {}\r\n\r\n: comment\r\n\r\nevent: ping\r\ndata: x\r\n\r\ndata: {\"b\":1}\r\n\r\n",
            "data: {}\r\rid: 7\rdata: {\"b\":1}\r\r",
            " [{},\n{\"b\":1}]",
        ];
        for stream in streams {
            for piece_len in 1..=stream.len() {
                assert_eq!(events_of(stream, piece_len), ["{}", "{\"b\":1}"], "{stream:?} by {piece_len}");
            }
        }
    }
}
