//! Reading an event by comparing it with the one before.
//!
//! Most events of a stream repeat the one before, but for one string: the next piece of the text, the reasoning or
//! the arguments. They may also differ in values that no reader looks at, such as a sequence number or random padding.
//! An event that is the same in every other byte means the same to its reader, so only its piece is decoded.

use std::ops::Range;

use super::At;
use super::tape::{Tape, end_of_count};
use crate::json::escape::escape;
use crate::json::{Kind, scan, short_utf8};

/// What the piece of an event is added to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Text,
    Reasoning,
    /// Of the call at this position.
    Arguments(usize),
}

/// An event that did nothing but add a piece, as the model of the next one.
#[derive(Debug, Default)]
pub(crate) struct Prediction {
    /// `None` while there is no such event.
    target: Option<Target>,
    /// The event as it was sent, with its framing.
    model: Vec<u8>,
    /// Where the next event may differ, in order.
    gaps: Vec<Gap>,
}

#[derive(Debug)]
struct Gap {
    span: Range<usize>,
    filling: Filling,
    /// False until an event has differed here. Until then it is quicker to compare it along with what is around it.
    varies: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Filling {
    Piece,
    UnreadString,
    UnreadNumber,
    /// The blanks with which some servers pad an event before its last brace.
    Padding,
}

/// An event that is like its model.
pub(crate) struct Repeat<'a> {
    /// Its length, with its framing.
    pub len: usize,
    pub target: Target,
    pub piece: &'a str,
}

impl Prediction {
    #[inline]
    pub(crate) fn forget(&mut self) {
        self.target = None;
    }

    /// Takes as its model an event whose only effect was to add the string at `piece` to `target`. The text of `tape`
    /// starts at `offset` in `frame`.
    pub(crate) fn learn(&mut self, frame: &[u8], offset: usize, tape: &Tape<'_>, piece: At, target: Target) {
        self.target = Some(target);
        frame.clone_into(&mut self.model);
        self.gaps.clear();
        self.gaps.reserve(tape.tokens().len());
        for (position, token) in tape.tokens().iter().enumerate() {
            let span = offset + token.span().start..offset + token.span().end;
            let filling = match token.kind {
                Kind::String if position == piece.0 => Filling::Piece,
                Kind::String if !token.is_read && !token.has_escapes => Filling::UnreadString,
                Kind::Number if !token.is_read && end_of_count(frame, span.start).is_some() => Filling::UnreadNumber,
                _ => continue,
            };
            self.gaps.push(Gap { span, filling, varies: filling == Filling::Piece });
        }
        let last_brace = offset + tape.tokens()[0].span().end - 1;
        let padding = frame[..last_brace].trim_ascii_end().len()..last_brace;
        self.gaps.push(Gap { span: padding, filling: Filling::Padding, varies: false });
    }

    /// The event that `bytes` start with, if it is like the model. A piece with escapes is decoded into `scratch`.
    #[inline]
    pub(crate) fn repeat<'a>(&mut self, bytes: &'a [u8], scratch: &'a mut String) -> Option<Repeat<'a>> {
        let target = self.target?;
        let (len, plain) = self.compare::<false>(bytes, scratch).or_else(|| self.compare::<true>(bytes, scratch))?;
        Some(Repeat { len, target, piece: plain.unwrap_or(scratch) })
    }

    /// The length of the event, and its piece unless that is in `scratch`. With `ALL_GAPS`, the event may differ in any
    /// gap, and else only in those where one has before.
    #[inline(always)]
    fn compare<'a, const ALL_GAPS: bool>(
        &mut self,
        bytes: &'a [u8],
        scratch: &mut String,
    ) -> Option<(usize, Option<&'a str>)> {
        let mut in_model = 0;
        let mut rest = bytes;
        let mut piece = None;
        for gap in self.gaps.iter_mut().filter(|gap| ALL_GAPS || gap.varies) {
            rest = rest.strip_prefix(&self.model[in_model..gap.span.start])?;
            let len = match gap.filling {
                Filling::Piece => piece.insert(read_string(rest, scratch)?).0,
                Filling::UnreadString => plain_string(rest)?.len() + 2,
                Filling::UnreadNumber => end_of_count(rest, 0)?,
                Filling::Padding => rest.iter().take_while(|&&byte| byte == b' ').count(),
            };
            if ALL_GAPS {
                gap.varies |= rest[..len] != self.model[gap.span.clone()];
            }
            rest = &rest[len..];
            in_model = gap.span.end;
        }
        rest = rest.strip_prefix(&self.model[in_model..])?;
        Some((bytes.len() - rest.len(), piece?.1))
    }
}

/// The length and the content of the JSON string that `bytes` start with. Escapes are decoded into `scratch`.
#[inline]
pub(crate) fn string_at<'a>(bytes: &'a [u8], scratch: &'a mut String) -> Option<(usize, &'a str)> {
    let (len, plain) = read_string(bytes, scratch)?;
    Some((len, plain.unwrap_or(scratch)))
}

#[inline(always)]
fn read_string<'a>(bytes: &'a [u8], scratch: &mut String) -> Option<(usize, Option<&'a str>)> {
    match plain_string(bytes) {
        Some(plain) => Some((plain.len() + 2, Some(plain))),
        None => Some((escaped_string(bytes, scratch)?, None)),
    }
}

/// The content of the string that `bytes` start with, if that has no escapes.
#[inline(always)]
pub(crate) fn plain_string(bytes: &[u8]) -> Option<&str> {
    let end = scan::find_special(bytes, 1);
    if *bytes.first()? != b'"' || *bytes.get(end)? != b'"' {
        return None;
    }
    short_utf8(&bytes[1..end])
}

/// Decodes a string that is short, as pieces are, and gives its length.
#[inline(never)]
fn escaped_string(bytes: &[u8], out: &mut String) -> Option<usize> {
    if *bytes.first()? != b'"' {
        return None;
    }
    out.clear();
    let mut pos = 1;
    loop {
        match *bytes.get(pos)? {
            b'"' => return Some(pos + 1),
            b'\\' => {
                let (character, end) = escape(bytes, pos).ok()?;
                out.push(character);
                pos = end;
            }
            ..b' ' => return None,
            _ => {
                let end = scan::find_special(bytes, pos);
                out.push_str(short_utf8(&bytes[pos..end])?);
                pos = end;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Body;
    use super::*;
    use crate::json::Str;
    use crate::json::string::Unescaped;

    /// The piece of `event`, after a model whose `index` and `delta` were read.
    fn piece_of(event: &str) -> Option<String> {
        let model = r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz"  }"#;
        let mut tokens = Vec::new();
        let mut unescaped = Unescaped::default();
        let mut tape = Tape::new(Str::new(model), &mut tokens, &mut unescaped).unwrap();
        tape.source(At(1));
        tape.source(At(2));
        let framed = |data: &str| format!("data: {data}\n\n").into_bytes();
        let mut prediction = Prediction::default();
        prediction.learn(&framed(model), "data: ".len(), &tape, At(2), Target::Text);
        prediction.repeat(&framed(event), &mut String::new()).map(|repeat| repeat.piece.to_owned())
    }

    #[test]
    fn an_event_may_differ_in_what_was_not_read() {
        assert_eq!(piece_of(r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz"  }"#).unwrap(), "ab");
        assert_eq!(piece_of(r#"{"index":1,"delta":"é\"\n","sequence":95,"noise":""}"#).unwrap(), "é\"\n");
        assert_eq!(piece_of(r#"{"index":1,"delta":"","sequence":0,"noise":"é"     }"#).unwrap(), "");
    }

    #[test]
    fn any_other_difference_is_a_miss() {
        for event in [
            r#"{"index":2,"delta":"ab","sequence":9,"noise":"xyz"}"#,
            r#"{"index":12,"delta":"ab","sequence":9,"noise":"xyz"}"#,
            r#"{"index":1,"delta":null,"sequence":9,"noise":"xyz"}"#,
            r#"{"index":1,"delta":"\ud83d","sequence":9,"noise":"xyz"}"#,
            r#"{"index":1,"delta":"ab","sequence":09,"noise":"xyz"}"#,
            r#"{"index":1,"delta":"ab","sequence":{},"noise":"xyz"}"#,
            r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz","error":1}"#,
            r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz"  }}"#,
            r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz"  "#,
        ] {
            assert_eq!(piece_of(event), None, "{event}");
        }
    }
}
