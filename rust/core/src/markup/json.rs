//! Arguments that are JSON, alone or in an envelope with the name. They are copied, and the validator reads them.

use serde_json::Value;

use super::formats::Body;
use super::marker::{self, Look, Wait};
use super::{Input, MALFORMED, Reader, Step, space};
use crate::json::{Nesting, Repairer, skip};

#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    /// Before arguments that stand alone.
    Start,
    Arguments,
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

impl Member {
    /// The member whose key `text` starts with, and the length up to its value.
    #[inline]
    fn at(text: &str) -> Look<(Self, usize)> {
        for (key, member) in [(r#""name":"#, Self::Name), (r#""arguments":"#, Self::Arguments)] {
            if text.starts_with(key) {
                return Ok(Some((member, key.len())));
            }
        }
        Ok(marker::at(r#""$key" :"#, text)?.and_then(|key| Some((Self::named(key.label)?, key.len))))
    }

    #[inline]
    fn named(key: &str) -> Option<Self> {
        match key {
            "name" => Some(Self::Name),
            "arguments" | "parameters" => Some(Self::Arguments),
            "id" => Some(Self::Id),
            "type" => Some(Self::Type),
            _ => None,
        }
    }
}

/// Which members have come.
#[derive(Debug, Default)]
pub(super) struct Envelope([bool; 4]);

/// Whether the JSON object that the input starts with is an envelope that names a tool.
pub(super) fn is_call(input: Input<'_, '_>) -> Result<bool, Wait> {
    let mut members = marker::after_space(&input.rest[1..])?;
    members = &members[marker::at(r#""type" : "function" ,"#, members)?.map_or(0, |member| member.len)..];
    if let Some(name) = marker::at(r#" "name" : "$name""#, members)? {
        if (input.tools)(name.label).is_none() {
            return Ok(false);
        }
        return match marker::at(r#" , "$key" :"#, &members[name.len..]) {
            Ok(next) => Ok(next.is_none_or(|key| Member::named(key.label).is_some())),
            Err(Wait) => input.is_last.then_some(true).ok_or(Wait),
        };
    }
    if marker::at(r#" "$key" :"#, members)?.is_none_or(|key| Member::named(key.label).is_none()) {
        return Ok(false);
    }
    // The name comes later, if at all, so the object is read once it is whole.
    let end = input.is_last.then(|| skip::value(input.rest, 0).ok()).ok_or(Wait)?;
    let Some(Ok(Value::Object(object))) = end.map(|end| input.rest[..end].parse()) else { return Ok(false) };
    let is_tool = object.get("name").and_then(Value::as_str).and_then(input.tools).is_some();
    Ok(is_tool && object.keys().all(|key| Member::named(key).is_some()))
}

impl Reader {
    #[inline]
    pub(super) fn begin_envelope(&mut self) -> super::Place {
        self.call.envelope = Envelope::default();
        super::Place::Json(Place::Key)
    }

    #[inline]
    pub(super) fn json(&mut self, place: Place, input: Input<'_, '_>) -> Step {
        let gap = if matches!(place, Place::Arguments | Place::String(_)) { 0 } else { space(input.rest).unwrap_or(0) };
        let rest = &input.rest[gap..];
        let Some(&first) = rest.as_bytes().first() else { return Ok(gap) };
        let (next, taken) = match (place, first) {
            (Place::Start | Place::Value(Member::Arguments), b'{') => {
                self.call.nesting = Nesting::default();
                self.place = super::Place::Json(Place::Arguments);
                return self.arguments(rest).map(|len| gap + len).or(Ok(gap));
            }
            (Place::Start, _) if self.format.has_channels => {
                self.place = super::Place::FreeText;
                return Ok(gap);
            }
            (Place::Start, _) => {
                return self.unexpected("the arguments as a JSON object", rest, MALFORMED).map(|_| gap);
            }
            (Place::Arguments, _) => return self.arguments(rest),
            (Place::Key, _) => {
                let unseen = |&(member, _): &(Member, usize)| !self.call.envelope.0[member as usize];
                let Some((member, len)) = Member::at(rest)?.filter(unseen) else {
                    return self
                        .unexpected(r#"the keys "name" and "arguments", once each"#, rest, MALFORMED)
                        .map(|_| gap);
                };
                self.call.envelope.0[member as usize] = true;
                (Place::Value(member), len)
            }
            (Place::Value(member), b'"') => {
                let end = crate::json::scan::find_special(rest.as_bytes(), 1);
                if rest.as_bytes().get(end) == Some(&b'"') {
                    self.take_string(member, &rest[1..end]);
                    (Place::AfterValue, end + 1)
                } else {
                    self.call.held.replace_range(.., "\"");
                    (Place::String(member), 1)
                }
            }
            (Place::Value(member), _) => match marker::at("null", rest)? {
                Some(null) if member != Member::Name => (Place::AfterValue, null.len),
                _ => {
                    return self
                        .unexpected("a string as the name, and an object as the arguments", rest, MALFORMED)
                        .map(|_| gap);
                }
            },
            (Place::String(member), _) => return self.string(member, rest),
            (Place::AfterValue, b',') => (Place::Key, 1),
            (Place::AfterValue, b'}') if self.call.envelope.0[Member::Name as usize] => {
                self.end_body();
                return Ok(gap + 1);
            }
            (Place::AfterValue, b'}') => return self.unexpected(r#"the key "name""#, rest, MALFORMED).map(|_| gap),
            (Place::AfterValue, _) => return self.unexpected("',' or '}'", rest, MALFORMED).map(|_| gap),
        };
        self.place = super::Place::Json(next);
        Ok(gap + taken)
    }

    #[inline]
    fn arguments(&mut self, rest: &str) -> Step {
        let len = self.call.nesting.advance_until(rest.as_bytes(), Some(b'<'));
        if len == 0 {
            return self.unexpected("the closing brace of the arguments", rest, MALFORMED);
        }
        self.write(&rest[..len]);
        if self.call.nesting.is_closed() {
            if self.may_repair {
                self.mend_arguments();
            }
            match self.syntax.body {
                Body::Envelope => self.place = super::Place::Json(Place::AfterValue),
                _ => self.end_body(),
            }
        }
        Ok(len)
    }

    fn mend_arguments(&mut self) {
        let mut repairer = Repairer::new(&self.parts().arguments, 0);
        if repairer.whole().is_ok() && !repairer.repairs.is_empty() {
            let (json, repairs) = (repairer.json, repairer.repairs);
            self.parts().replace(&json);
            self.note_all(&repairs);
        }
    }

    /// A string of the envelope that has escapes, or comes in pieces.
    fn string(&mut self, member: Member, rest: &str) -> Step {
        let len = match memchr::memchr2(b'"', b'\\', rest.as_bytes()) {
            Some(0) if rest.starts_with('\\') => 1 + rest[1..].chars().next().ok_or(Wait)?.len_utf8(),
            Some(0) => 1,
            plain => plain.unwrap_or(rest.len()),
        };
        self.call.held.push_str(&rest[..len]);
        if rest.starts_with('"') {
            self.place = super::Place::Json(Place::AfterValue);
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
