//! Reading an event by comparing it with the one before.
//!
//! Most events of a stream repeat the one before, but for one string: the next piece of the text, the reasoning or
//! the arguments. They may also differ in values that no reader looks at, such as a sequence number or random padding.
//! An event that is the same in every other byte means the same to its reader, so only its piece is decoded.

use std::ops::Range;

use smallvec::SmallVec;

use super::At;
use super::tape::Tape;
use crate::json::string::{Stopped, Unescaped};
use crate::json::{Kind, Str, scan, skip, skip_space};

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
    event: String,
    /// Where the next event may differ, in order.
    gaps: SmallVec<[Gap; 8]>,
}

#[derive(Debug)]
struct Gap {
    span: Range<usize>,
    filling: Filling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Filling {
    Piece,
    /// Any value of this kind.
    Unread(Kind),
    /// The blanks with which Anthropic pads an event before its last brace.
    Padding,
}

impl Prediction {
    pub(crate) fn forget(&mut self) {
        self.target = None;
    }

    /// Takes as its model an object that was just read, whose only effect was to add the string at `piece` to `target`.
    pub(crate) fn learn(&mut self, tape: &Tape<'_>, piece: At, target: Target) {
        self.target = Some(target);
        tape.text().clone_into(&mut self.event);
        self.gaps.clear();
        for (position, token) in tape.tokens().iter().enumerate() {
            let filling = match token.kind {
                Kind::String if position == piece.0 => Filling::Piece,
                Kind::String | Kind::Number if !token.is_read => Filling::Unread(token.kind),
                _ => continue,
            };
            self.gaps.push(Gap { span: token.span(), filling });
        }
        let last_brace = tape.tokens()[0].span().end - 1;
        let padding = self.event[..last_brace].trim_ascii_end().len()..last_brace;
        self.gaps.push(Gap { span: padding, filling: Filling::Padding });
    }

    /// The piece in `event` and what it is added to, if the event is like the model.
    #[inline]
    pub(crate) fn piece<'a>(&self, event: Str<'a>, unescaped: &'a mut Unescaped) -> Option<(Target, &'a str)> {
        let target = self.target?;
        let text = event.as_str();
        // What is left of the model and of the event starts here, and agrees for so many bytes.
        let mut in_model = 0;
        let mut in_event = 0;
        let mut agreed = common_prefix(self.event.as_bytes(), text.as_bytes());
        let mut piece = None;
        for gap in &self.gaps {
            let difference = in_model + agreed;
            if difference < gap.span.start {
                return None;
            }
            if difference > gap.span.end && gap.filling != Filling::Piece {
                continue;
            }
            let start = in_event + (gap.span.start - in_model);
            let kind = Kind::starting_with(*text.as_bytes().get(start)?);
            in_event = match gap.filling {
                Filling::Piece if kind == Kind::String => piece.insert(read_string(event, start, unescaped)?).end,
                Filling::Unread(own) if kind == own => skip::value(text, start).ok()?,
                Filling::Padding => skip_space(text.as_bytes(), start),
                _ => return None,
            };
            in_model = gap.span.end;
            agreed = common_prefix(&self.event.as_bytes()[in_model..], &text.as_bytes()[in_event..]);
        }
        if in_model + agreed != self.event.len() || in_event + agreed != text.len() {
            return None;
        }
        let unescaped: &'a Unescaped = unescaped;
        Some((target, piece?.plain.unwrap_or_else(|| unescaped.as_str().as_str())))
    }
}

/// A string that was read.
struct Scanned<'a> {
    /// Its content, unless that had escapes and so was decoded.
    plain: Option<&'a str>,
    end: usize,
}

#[inline]
fn read_string<'a>(event: Str<'a>, quote: usize, unescaped: &mut Unescaped) -> Option<Scanned<'a>> {
    let text = event.as_str();
    let special = scan::find_special(text.as_bytes(), quote + 1);
    if text.as_bytes().get(special) == Some(&b'"') {
        return Some(Scanned { plain: Some(&text[quote + 1..special]), end: special + 1 });
    }
    match unescaped.decode(event, quote + 1) {
        Ok(Stopped::Closed(last)) => Some(Scanned { plain: None, end: last + 1 }),
        _ => None,
    }
}

/// For how many bytes from their start two texts agree.
#[inline]
fn common_prefix(left: &[u8], right: &[u8]) -> usize {
    const BLOCK: usize = 16;
    let mut agreed = 0;
    for (left, right) in left.as_chunks::<BLOCK>().0.iter().zip(right.as_chunks::<BLOCK>().0) {
        if left != right {
            let different_bits = u128::from_le_bytes(*left) ^ u128::from_le_bytes(*right);
            return agreed + different_bits.trailing_zeros() as usize / 8;
        }
        agreed += BLOCK;
    }
    let tails = left[agreed..].iter().zip(&right[agreed..]);
    agreed + tails.take_while(|(left, right)| left == right).count()
}

#[cfg(test)]
mod tests {
    use super::super::Body;
    use super::super::tape::Tokens;
    use super::*;

    /// The piece of `event`, after a model whose `index` and `delta` were read.
    fn piece_of(event: &str) -> Option<String> {
        let model = Str::new(r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz"  }"#);
        let mut tokens = Tokens::new();
        let mut unescaped = Unescaped::default();
        let mut tape = Tape::new(model, &mut tokens, &mut unescaped).unwrap();
        tape.source(At(1));
        tape.source(At(2));
        let mut prediction = Prediction::default();
        prediction.learn(&tape, At(2), Target::Text);
        prediction.piece(Str::new(event), &mut unescaped).map(|(_, piece)| piece.to_owned())
    }

    #[test]
    fn an_event_may_differ_in_what_was_not_read() {
        assert_eq!(piece_of(r#"{"index":1,"delta":"ab","sequence":9,"noise":"xyz"  }"#).unwrap(), "ab");
        assert_eq!(piece_of(r#"{"index":1,"delta":"é\"\n","sequence":95,"noise":""}"#).unwrap(), "é\"\n");
        assert_eq!(piece_of(r#"{"index":1,"delta":"","sequence":9.5,"noise":"\""     }"#).unwrap(), "");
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
