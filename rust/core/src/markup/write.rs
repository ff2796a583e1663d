//! The writer: a turn as the model's chat template would hold it.
//!
//! Raw strings have no escapes, so a text is read back before it is handed out.

use jsonschema::json::cmp::equal;
use serde_json::{Map, Number, Value};

use super::formats::JSON_CONSTANTS;
use super::grammar::has_fixed_order;
use super::read::{Options, Reader};
use super::syntax::{Body, Exponents, Format, Ids, Slots, Syntax, Tags};
use super::typing::Declared;
use super::{SPACE, Tools, marker};
use crate::json::Kind;
use crate::plan::Plan;
use crate::turn::{Ending, Growing, State, Turn, made_id};

/// A turn to write.
#[derive(Debug, Default)]
pub struct Draft<'a> {
    pub text: &'a str,
    pub reasoning: &'a str,
    pub calls: Vec<DraftCall>,
}

/// A call as it goes on the wire.
#[derive(Debug)]
pub struct DraftCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// The text of a turn, without the stop token. The error says why there is none that reads back the same.
pub fn write(format: &'static Format, draft: &Draft<'_>, tools: Tools<'_, '_>) -> Result<String, String> {
    let mut writer = Writer { format, syntax: format.written()?, out: String::new() };
    let outcome = crate::stack::with_room(|| writer.turn(draft, tools)).and_then(|()| {
        // Whoever reads it may not name the version.
        check(format.whole_family(), &writer.out, draft, tools)
    });
    match outcome {
        Ok(()) => Ok(writer.out),
        Err(reason) => Err(format!("the turn cannot be written in '{}': {reason}", format.name)),
    }
}

/// The text of one value, without the tags around it.
pub(super) fn value_text(format: &'static Format, syntax: &'static Syntax, value: &Value) -> Option<String> {
    let plan = Plan::unconstrained();
    let declared = Declared::root(&plan);
    let mut writer = Writer { format, syntax, out: String::new() };
    match &syntax.body {
        Body::Tags(tags) => writer.tagged_value(tags, value, &declared).ok()?,
        _ => writer.literal(value, &declared, Notation::of(syntax)).ok()?,
    }
    Some(writer.out)
}

/// Reads `text`, and says where it differs from the draft.
fn check(format: &'static Format, text: &str, draft: &Draft<'_>, tools: Tools<'_, '_>) -> Result<(), String> {
    let mut reader = Reader::new(format, Options::default());
    reader.counts_bytes = true;
    reader.finish(text, tools).map_err(|_| "it is longer than 64 MiB")?;
    let turn: &Turn<Growing> = &reader.progress.turn;
    let is_same = |read: &str, written: &str| read.trim_matches(SPACE) == written.trim_matches(SPACE);
    if !is_same(&turn.reasoning, draft.reasoning) || turn.ending != Ending::BARE {
        return Err("its reasoning holds a marker of the format".into());
    }
    for (position, written) in draft.calls.iter().enumerate() {
        let read = turn.calls.get(position).filter(|read| read.state == State::Complete && read.parts.flaw.is_none());
        let arguments = read.filter(|read| read.parts.name == written.name).map(|read| &read.parts.arguments);
        if !arguments.and_then(|json| crate::dialect::parse(json)).is_some_and(|read| equal(&read, &written.arguments))
        {
            return Err(format!(
                "the call to '{}' would not read back the same. A string or a name may hold a marker of the format, \
                 a raw value may read as another type, or the text may leave a code span open",
                written.name.escape_debug()
            ));
        }
    }
    if turn.calls.len() != draft.calls.len() || !is_same(&turn.text, draft.text) {
        return Err("its text or a string in it holds a marker of the format".into());
    }
    Ok(())
}

/// How containers and strings are spelled.
#[derive(Clone, Copy)]
pub(super) enum Notation {
    Json,
    Python,
    Delimited(&'static str),
}

impl Notation {
    pub fn of(syntax: &Syntax) -> Self {
        match syntax.body {
            Body::Python => Self::Python,
            Body::Delimited(delimiter) => Self::Delimited(delimiter),
            Body::Json | Body::Envelope(_) | Body::Tags(_) => Self::Json,
        }
    }

    fn comma(self) -> &'static str {
        if matches!(self, Self::Delimited(_)) { "," } else { ", " }
    }
}

/// A number, `true`, `false` or `null`.
pub(super) fn scalar(value: &Value, constants: [&str; 3], exponents: Exponents) -> String {
    match value {
        Value::Bool(true) => constants[0].into(),
        Value::Bool(false) => constants[1].into(),
        Value::Number(number) => spell_number(number, exponents),
        _ => constants[2].into(),
    }
}

fn spell_number(number: &Number, exponents: Exponents) -> String {
    let float = number.as_f64().filter(|_| number.as_str().contains(['.', 'e', 'E']));
    let Some(float) = float else { return number.to_string() };
    match exponents {
        Exponents::Signed => return Value::from(float).to_string(),
        Exponents::Short => return Value::from(float).to_string().replace('+', ""),
        Exponents::Padded => {}
    }
    // Rust starts to use an exponent where Python does.
    let shortest = format!("{float:?}");
    match shortest.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => shortest,
    }
}

type Written = Result<(), String>;

struct Writer {
    format: &'static Format,
    syntax: &'static Syntax,
    out: String,
}

impl Writer {
    fn turn(&mut self, draft: &Draft<'_>, tools: Tools<'_, '_>) -> Written {
        let layout = &self.syntax.layout;
        match draft.reasoning {
            "" => self.marker(layout.no_reasoning),
            reasoning => self.prose(layout.reasoning, reasoning)?,
        }
        if draft.calls.is_empty() {
            return self.prose(layout.answer, draft.text);
        }
        let remark = match (draft.text, layout.remark) {
            ("", _) => layout.no_remark,
            (_, Some(remark)) => remark,
            (_, None) => return Err("a turn with calls has no place for text".into()),
        };
        if layout.puts_remark_last {
            self.calls(&draft.calls, tools)?;
            return self.prose(remark, draft.text);
        }
        self.prose(remark, draft.text)?;
        self.calls(&draft.calls, tools)
    }

    fn marker(&mut self, template: &str) {
        self.syntax.slots().push(&mut self.out, template);
    }

    fn prose(&mut self, template: &str, text: &str) -> Written {
        self.check_for_stop(text)?;
        // A reader takes a line break that starts the turn for part of the text.
        let text = text.strip_prefix('\n').filter(|_| template.starts_with("\n$text")).unwrap_or(text);
        Slots { text, ..self.syntax.slots() }.push(&mut self.out, template);
        Ok(())
    }

    /// A tokenizer would end the turn at a stop token's spelling, and take what follows for the next message.
    fn check_for_stop(&self, raw: &str) -> Written {
        match self.find_stop(raw) {
            Some(stop) => Err(format!("it holds the stop token {}", &raw[stop])),
            None => Ok(()),
        }
    }

    fn find_stop(&self, text: &str) -> Option<std::ops::Range<usize>> {
        self.format.family.stops.iter().find_map(|stop| marker::find(stop, text))
    }

    fn calls(&mut self, calls: &[DraftCall], tools: Tools<'_, '_>) -> Written {
        let syntax = self.syntax;
        let layout = &syntax.layout;
        let unconstrained = Plan::unconstrained();
        for (position, call) in calls.iter().enumerate() {
            let Value::Object(arguments) = &call.arguments else {
                return Err(format!("the arguments of '{}' are no object", call.name.escape_debug()));
            };
            let name = match &syntax.body {
                Body::Tags(tags) => tags.escape(&call.name).into_owned(),
                Body::Envelope(_) => json_string_content(&call.name),
                _ => call.name.clone(),
            };
            self.check_for_stop(&name)?;
            let id = id_of(call, position, syntax.ids);
            let index = (position + 1).to_string();
            let slots = Slots { name: &name, id: &id, index: &index, ..syntax.slots() };

            if position > 0 {
                self.marker(layout.between_calls);
            }
            slots.push(&mut self.out, layout.headers.first().unwrap_or(&""));
            if position == 0 || !layout.shares_wrapper {
                slots.push(&mut self.out, syntax.open.written);
            }
            slots.push(&mut self.out, syntax.head.written);
            self.body(arguments, &Declared::root(tools(&call.name).unwrap_or(&unconstrained)), slots)?;
            self.marker(syntax.tail.written);
            if position + 1 == calls.len() || !layout.shares_wrapper {
                self.marker(syntax.close.written);
            }
        }
        self.marker(layout.after_calls);
        Ok(())
    }

    fn body(&mut self, arguments: &Map<String, Value>, declared: &Declared<'_>, slots: Slots<'_>) -> Written {
        let syntax = self.syntax;
        match &syntax.body {
            Body::Json => self.object(arguments, declared, Notation::Json)?,
            Body::Envelope(envelope) => {
                slots.push(&mut self.out, envelope.before);
                self.object(arguments, declared, Notation::Json)?;
                slots.push(&mut self.out, envelope.after);
            }
            Body::Tags(tags) if arguments.is_empty() => self.marker(tags.no_values),
            Body::Tags(tags) => self.tagged_members(tags, arguments, declared)?,
            Body::Python => {
                for (position, (key, value)) in self.ordered(arguments, declared).into_iter().enumerate() {
                    self.out.extend([if position > 0 { ", " } else { "" }, key, "="]);
                    self.literal(value, &declared.member(key), Notation::Python)?;
                }
                self.out.push(')');
            }
            Body::Delimited(delimiter) => {
                self.members(arguments, declared, Notation::Delimited(delimiter))?;
                self.out.push('}');
            }
        }
        Ok(())
    }

    /// The members of an object in an order that the template writes, and that the grammar allows.
    fn ordered<'v>(&self, object: &'v Map<String, Value>, declared: &Declared<'_>) -> Vec<(&'v str, &'v Value)> {
        let mut members: Vec<_> = object.iter().map(|(key, value)| (key.as_str(), value)).collect();
        if matches!(self.syntax.body, Body::Delimited(_)) {
            members.sort_by_cached_key(|(key, _)| key.to_lowercase());
            return members;
        }
        let known_keys = |form: &&&crate::plan::Object| object.keys().filter(|key| form.find(key, 0).is_some()).count();
        if let Some(form) = declared.objects.iter().rev().max_by_key(known_keys) {
            let is_fixed = has_fixed_order(form);
            // Other keys come last.
            members.sort_by_key(|(key, _)| match form.find(key, 0) {
                Some(position) if is_fixed => position,
                Some(_) => 0,
                None => usize::MAX,
            });
        }
        members
    }

    fn object(&mut self, object: &Map<String, Value>, declared: &Declared<'_>, notation: Notation) -> Written {
        self.out.push('{');
        self.members(object, declared, notation)?;
        self.out.push('}');
        Ok(())
    }

    fn members(&mut self, object: &Map<String, Value>, declared: &Declared<'_>, notation: Notation) -> Written {
        for (position, (key, value)) in self.ordered(object, declared).into_iter().enumerate() {
            if position > 0 {
                self.out.push_str(notation.comma());
            }
            if let Notation::Delimited(_) = notation {
                self.out.extend([key, ":"]);
            } else {
                self.quoted(key);
                self.out.push_str(": ");
            }
            self.literal(value, &declared.member(key), notation)?;
        }
        Ok(())
    }

    fn literal(&mut self, value: &Value, declared: &Declared<'_>, notation: Notation) -> Written {
        match (value, notation) {
            (Value::Object(object), _) => self.object(object, declared, notation)?,
            (Value::Array(items), _) => {
                self.out.push('[');
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.out.push_str(notation.comma());
                    }
                    self.literal(item, &declared.item(index), notation)?;
                }
                self.out.push(']');
            }
            (Value::String(text), Notation::Delimited(delimiter)) => {
                self.check_for_stop(text)?;
                self.out.extend([delimiter, text, delimiter]);
            }
            (Value::String(text), _) => self.quoted(text),
            (_, Notation::Json) => self.out += &scalar(value, JSON_CONSTANTS, self.syntax.exponents),
            _ => self.out += &scalar(value, self.syntax.constants, self.syntax.exponents),
        }
        Ok(())
    }

    /// A JSON string, which Python reads alike. An escape keeps a stop token in it from being one.
    fn quoted(&mut self, text: &str) {
        let mut json = Value::from(text).to_string();
        for stop in self.format.family.stops {
            let mut escaped = String::new();
            let mut rest = json.as_str();
            while let Some(found) = marker::find(stop, rest) {
                escaped += &rest[..found.start];
                escaped += &format!("\\u{:04x}", rest.as_bytes()[found.start]);
                rest = &rest[found.start + 1..];
            }
            if !escaped.is_empty() {
                json = escaped + rest;
            }
        }
        self.out += &json;
    }

    fn tagged_members(&mut self, tags: &Tags, object: &Map<String, Value>, declared: &Declared<'_>) -> Written {
        for (key, value) in self.ordered(object, declared) {
            self.check_for_stop(key)?;
            self.tagged(tags, tags.open.written, key, value, &declared.member(key))?;
        }
        Ok(())
    }

    /// One value between its tags.
    fn tagged(&mut self, tags: &Tags, open: &str, key: &str, value: &Value, declared: &Declared<'_>) -> Written {
        let key = tags.escape(key);
        let slots = Slots { key: &key, type_word: tags.types.word_for(kind_of(value)), ..self.syntax.slots() };
        slots.push(&mut self.out, open);
        self.tagged_value(tags, value, declared)?;
        slots.push(&mut self.out, tags.close.written);
        Ok(())
    }

    fn tagged_value(&mut self, tags: &Tags, value: &Value, declared: &Declared<'_>) -> Written {
        match value {
            Value::String(text) => {
                self.check_for_stop(text)?;
                self.out.push_str(text);
            }
            Value::Object(object) if tags.nests() => self.tagged_members(tags, object, declared)?,
            Value::Array(items) if tags.nests() => {
                for (index, item) in items.iter().enumerate() {
                    self.tagged(tags, tags.item, "item", item, &declared.item(index))?;
                }
            }
            Value::Object(_) | Value::Array(_) => self.literal(value, declared, Notation::Json)?,
            _ => self.out += &scalar(value, self.syntax.constants, self.syntax.exponents),
        }
        Ok(())
    }
}

pub(super) fn kind_of(value: &Value) -> Kind {
    match value {
        Value::Null => Kind::Null,
        Value::Bool(_) => Kind::Boolean,
        Value::Number(_) => Kind::Number,
        Value::String(_) => Kind::String,
        Value::Array(_) => Kind::Array,
        Value::Object(_) => Kind::Object,
    }
}

/// `text` as it stands between the quotes of a JSON string.
pub(super) fn json_string_content(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// The call's own id if it has the form that the format asks for, and else one that has.
fn id_of(call: &DraftCall, position: usize, ids: Ids) -> String {
    let is_number = |text: &str| !text.is_empty() && text.len() < 7 && text.bytes().all(|byte| byte.is_ascii_digit());
    match ids {
        Ids::None => String::new(),
        Ids::Position if is_number(&call.id) => call.id.clone(),
        Ids::Position => position.to_string(),
        Ids::Short if call.id.len() == 9 && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric()) => call.id.clone(),
        Ids::Short => made_id(position, &[&call.id, &call.name]),
        Ids::Qualified => {
            let prefix = format!("functions.{}:", call.name);
            match call.id.strip_prefix(&prefix) {
                Some(index) if is_number(index) => call.id.clone(),
                _ => format!("{prefix}{position}"),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Exponents, spell_number};

    #[test]
    fn floats_are_spelled_as_python_does() {
        for (json, python) in [("1e-7", "1e-07"), ("-2.5e21", "-2.5e+21"), ("0.0001", "0.0001"), ("1.0", "1.0")] {
            assert_eq!(spell_number(&json.parse().unwrap(), Exponents::Padded), python);
        }
    }
}
