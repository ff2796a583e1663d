//! Arguments that are JSON, alone or in an envelope with the name. They are copied, and the validator reads them.

use serde_json::Value;

use super::recovery::StringEnd;
use super::{Input, MALFORMED, Reader, Step, space};
use crate::json::{Nesting, Repairer, skip};
use crate::markup::marker::{self, Look, Wait};
use crate::markup::syntax::{Body, Envelope};

const QUOTE: StringEnd = StringEnd::Quote("\"");

/// Where in an envelope the reader is, if not in its arguments.
#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Key,
    Value(Member),
    String(Member),
    AfterValue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Member {
    Name,
    Arguments,
    Id,
    Type,
}

/// Which members of an envelope have come.
#[derive(Debug, Default)]
pub(super) struct Seen([bool; 4]);

impl Member {
    /// The member whose key `text` starts with, and the length up to its value.
    #[inline]
    fn at(envelope: &Envelope, text: &str) -> Look<(Self, usize)> {
        for (key, member) in [(r#""name":"#, Self::Name), (r#""arguments":"#, Self::Arguments)] {
            if text.starts_with(key) {
                return Ok(Some((member, key.len())));
            }
        }
        let Some(key) = marker::at(r#""$key" :"#, text)? else { return Ok(None) };
        Ok(Self::named(envelope, key.label).map(|member| (member, key.len)))
    }

    #[inline]
    fn named(envelope: &Envelope, key: &str) -> Option<Self> {
        match key {
            "name" => Some(Self::Name),
            "arguments" | "parameters" => Some(Self::Arguments),
            "id" => Some(Self::Id),
            "type" => Some(Self::Type),
            _ => {
                let position = envelope.keys.iter().position(|&own| own == key)?;
                Some([Self::Name, Self::Arguments, Self::Id][position])
            }
        }
    }
}

/// Whether the JSON object that the input starts with is an envelope that names a tool.
pub(super) fn is_call(envelope: &Envelope, input: Input<'_, '_>) -> Result<bool, Wait> {
    let is_member = |key: &str| Member::named(envelope, key).is_some();
    let mut members = marker::after_space(&input.rest[1..])?;
    if let Some(member) = marker::at(r#""type" : "function" ,"#, members)? {
        members = &members[member.len..];
    }
    if let Some(name) = marker::at(r#" "name" : "$name""#, members)? {
        if (input.tools)(name.label).is_none() {
            return Ok(false);
        }
        return match marker::at(r#" , "$key" :"#, &members[name.len..]) {
            Ok(next) => Ok(next.is_none_or(|key| is_member(key.label))),
            Err(Wait) if input.is_last => Ok(true),
            Err(Wait) => Err(Wait),
        };
    }
    if marker::at(r#" "$key" :"#, members)?.is_none_or(|key| !is_member(key.label)) {
        return Ok(false);
    }
    // The name comes later, if at all, so the object is read once it is whole.
    if !input.is_last {
        return Err(Wait);
    }
    let Ok(end) = skip::value(input.rest, 0) else { return Ok(false) };
    let Ok(Value::Object(object)) = input.rest[..end].parse() else { return Ok(false) };
    let name = object.get(envelope.keys[0]).and_then(Value::as_str);
    Ok(name.and_then(input.tools).is_some() && object.keys().all(|key| is_member(key)))
}

impl Reader {
    #[inline]
    pub(super) fn before_json(&mut self, input: Input<'_, '_>) -> Step {
        let gap = space(input.rest);
        match input.rest.as_bytes().get(gap) {
            None => {}
            Some(b'{') => return Ok(gap + self.begin_json(input.after(gap))),
            Some(_) if self.format.has_free_text() => self.begin_free_text(input),
            Some(_) => self.lose(MALFORMED, "the arguments as a JSON object"),
        }
        Ok(gap)
    }

    /// Starts at the opening brace, and gives how many bytes it took.
    #[inline]
    fn begin_json(&mut self, input: Input<'_, '_>) -> usize {
        self.call.nesting = Nesting::default();
        self.place = super::Place::Json;
        self.copy_json(input.rest)
    }

    #[inline]
    pub(super) fn json(&mut self, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if self.format.is_at_mark(rest) {
            if self.call.nesting.is_in_string() {
                if self.is_unclosed(QUOTE, input)? {
                    return self.leave_unclosed_string();
                }
            } else if self.is_at_boundary(rest)? || self.is_at_opening(rest)? || self.is_after_tail(rest)? {
                self.lose(MALFORMED, "the closing brace of the arguments");
                return Ok(0);
            }
        }
        Ok(self.copy_json(rest))
    }

    /// Copies the arguments up to their end, or up to what may be a marker.
    #[inline]
    fn copy_json(&mut self, rest: &str) -> usize {
        let unmarked = &rest[..self.format.until_mark(rest)];
        let len = self.call.nesting.advance_until(unmarked.as_bytes(), None);
        self.write(&rest[..len]);
        if self.call.nesting.is_closed() {
            if self.may_repair {
                self.mend_arguments();
            }
            let syntax = self.syntax;
            match &syntax.body {
                Body::Envelope(envelope) => self.place = super::Place::Envelope(envelope, Place::AfterValue),
                _ => self.end_body(),
            }
        }
        len
    }

    fn mend_arguments(&mut self) {
        let mut repairer = Repairer::new(&self.parts().arguments, 0);
        if repairer.whole().is_ok() && !repairer.repairs.is_empty() {
            let json = repairer.json;
            let repairs = repairer.repairs;
            self.parts().replace(&json);
            self.note_all(&repairs);
        }
    }

    #[inline]
    pub(super) fn envelope(&mut self, envelope: &'static Envelope, place: Place, input: Input<'_, '_>) -> Step {
        if let Place::String(member) = place {
            return self.envelope_string(envelope, member, input);
        }
        if matches!(place, Place::Key)
            && let Some(len) = self.usual_start(input.rest)
        {
            return Ok(len + self.begin_json(input.after(len)));
        }
        let gap = space(input.rest);
        let rest = &input.rest[gap..];
        let Some(&first) = rest.as_bytes().first() else { return Ok(gap) };
        let next = match (place, first) {
            (Place::Value(Member::Arguments), b'{') => return Ok(gap + self.begin_json(input.after(gap))),
            (Place::Value(member), b'"') => Some(self.begin_envelope_string(member, rest)),
            (Place::Value(member), _) if member != Member::Name && marker::is_at("null", rest)? => {
                Some((Place::AfterValue, "null".len()))
            }
            (Place::Key, _) => self.envelope_key(envelope, rest)?,
            (Place::AfterValue, b',') => Some((Place::Key, 1)),
            (Place::AfterValue, b'}') if self.call.seen_members.0[Member::Name as usize] => {
                if self.parts().arguments.is_empty() {
                    self.write("{}");
                }
                self.end_body();
                return Ok(gap + 1);
            }
            _ => None,
        };
        let Some((next, taken)) = next else {
            self.lose(MALFORMED, &expected(envelope, place, first));
            return Ok(gap);
        };
        self.place = super::Place::Envelope(envelope, next);
        Ok(gap + taken)
    }

    /// Takes all that comes before the arguments at once, if it is spelled as most templates do.
    #[inline]
    fn usual_start(&mut self, rest: &str) -> Option<usize> {
        let named = rest.strip_prefix(r#""name": ""#).filter(|_| self.call.seen_members.0 == [false; 4])?;
        let (name, after) = named.split_at(named.bytes().take_while(|&byte| marker::is_in_word(byte)).count());
        let arguments =
            after.strip_prefix(r#"", "arguments": "#).or_else(|| after.strip_prefix(r#"", "parameters": "#))?;
        if !arguments.starts_with('{') {
            return None;
        }
        self.call.seen_members.0[Member::Name as usize] = true;
        self.call.seen_members.0[Member::Arguments as usize] = true;
        self.take_string(Member::Name, name);
        Some(rest.len() - arguments.len())
    }

    /// Takes the key of a member that has not come yet.
    #[inline]
    fn envelope_key(&mut self, envelope: &Envelope, rest: &str) -> Look<(Place, usize)> {
        let Some((member, len)) = Member::at(envelope, rest)? else { return Ok(None) };
        let is_repeated = std::mem::replace(&mut self.call.seen_members.0[member as usize], true);
        Ok((!is_repeated).then_some((Place::Value(member), len)))
    }

    #[inline]
    fn begin_envelope_string(&mut self, member: Member, rest: &str) -> (Place, usize) {
        let word = rest.bytes().skip(1).take_while(|&byte| marker::is_in_word(byte)).count();
        if rest.as_bytes().get(1 + word) == Some(&b'"') {
            self.take_string(member, &rest[1..=word]);
            return (Place::AfterValue, word + 2);
        }
        self.call.held.replace_range(.., "\"");
        (Place::String(member), 1)
    }

    /// A string of the envelope that is more than a word, or comes in pieces.
    fn envelope_string(&mut self, envelope: &'static Envelope, member: Member, input: Input<'_, '_>) -> Step {
        let rest = input.rest;
        if self.format.is_at_mark(rest) && self.is_unclosed(QUOTE, input)? {
            return self.leave_unclosed_string();
        }
        let unmarked = &rest[..self.format.until_mark(rest)];
        let len = match memchr::memchr2(b'"', b'\\', unmarked.as_bytes()) {
            Some(0) if rest.starts_with('\\') => 1 + rest[1..].chars().next().ok_or(Wait)?.len_utf8(),
            Some(0) => 1,
            plain => plain.unwrap_or(unmarked.len()),
        };
        self.call.held.push_str(&rest[..len]);
        if rest.starts_with('"') {
            self.place = super::Place::Envelope(envelope, Place::AfterValue);
            match serde_json::from_str::<String>(&self.call.held) {
                Ok(string) => self.take_string(member, &string),
                Err(_) => self.refuse(MALFORMED, "a string in it is not valid JSON"),
            }
        }
        Ok(len)
    }

    #[inline]
    fn take_string(&mut self, member: Member, string: &str) {
        match member {
            Member::Name => self.parts().name = string.to_owned(),
            // JSON text in a string, as OpenAI's API has it.
            Member::Arguments => self.write(string),
            Member::Id => self.parts().id = Some(string.to_owned()),
            Member::Type => {}
        }
    }
}

/// What should stand at this place of an envelope, in words.
#[cold]
fn expected(envelope: &Envelope, place: Place, found: u8) -> String {
    let [name, arguments, _] = envelope.keys;
    match (place, found) {
        (Place::Key, _) => format!(r#"the keys "{name}" and "{arguments}", once each"#),
        (Place::AfterValue, b'}') => format!(r#"the key "{name}""#),
        (Place::AfterValue, _) => "',' or '}'".into(),
        _ => "a string as the name, and an object as the arguments".into(),
    }
}
