//! The declared form of a value as JSON text, for another library to read.

use std::fmt::Write;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Aborted, Output};
use crate::json::Str;
use crate::json::escape::push_escaped;
use crate::plan::{ConstantId, Plan};

pub(super) struct Written<'p>(pub &'p Plan);

/// An object without its closing bracket, and where the values of its fields are.
#[derive(Default)]
pub(super) struct Record {
    text: String,
    fields: SmallVec<[(ConstantId, Range<usize>); 8]>,
}

fn push_quoted(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    push_escaped(out, text);
    out.push('"');
}

fn separate(container: &mut String, opening: char) {
    container.push(if container.is_empty() { opening } else { ',' });
}

fn close(container: &mut String, brackets: &str) -> String {
    container.push_str(if container.is_empty() { brackets } else { &brackets[1..] });
    std::mem::take(container)
}

impl Written<'_> {
    fn push_constant(&self, out: &mut String, id: ConstantId) {
        match &self.0.constants[id.0 as usize].json {
            serde_json::Value::String(text) => push_quoted(out, text),
            other => drop(write!(out, "{other}")),
        }
    }
}

impl Output for Written<'_> {
    type Value = String;
    type List = String;
    type Record = Record;
    const KEEPS_KEYS: bool = false;

    fn null(&mut self) -> String {
        "null".into()
    }

    fn boolean(&mut self, value: bool) -> String {
        value.to_string()
    }

    fn integer(&mut self, value: i64) -> Result<String, Aborted> {
        Ok(value.to_string())
    }

    fn big_integer(&mut self, digits: &str) -> Result<String, Aborted> {
        Ok(digits.into())
    }

    fn float(&mut self, value: f64) -> Result<String, Aborted> {
        Ok(format!("{value:?}"))
    }

    fn exact_float(&mut self, _: f64, literal: &str) -> Result<String, Aborted> {
        Ok(literal.into())
    }

    fn string(&mut self, value: Str<'_>) -> Result<String, Aborted> {
        let mut text = String::new();
        push_quoted(&mut text, value.as_str());
        Ok(text)
    }

    fn constant(&mut self, id: ConstantId) -> String {
        let mut text = String::new();
        self.push_constant(&mut text, id);
        text
    }

    fn push(&mut self, list: &mut String, item: String) {
        separate(list, '[');
        list.push_str(&item);
    }

    fn list(&mut self, list: &mut String) -> Result<String, Aborted> {
        Ok(close(list, "[]"))
    }

    fn field(&mut self, Record { text, fields }: &mut Record, name: ConstantId, value: String) {
        const MOST_OBJECTS: usize = 192;
        text.reserve(if text.is_empty() { MOST_OBJECTS } else { 0 });
        separate(text, '{');
        self.push_constant(text, name);
        text.push(':');
        fields.push((name, text.len()..text.len() + value.len()));
        text.push_str(&value);
    }

    fn entry(&mut self, Record { text, .. }: &mut Record, key: String, value: String) -> Result<bool, Aborted> {
        separate(text, '{');
        // In a list of pairs, a key may be a number.
        if key.starts_with('"') {
            text.push_str(&key)
        } else {
            push_quoted(text, &key)
        }
        text.extend([":", &value]);
        Ok(true)
    }

    fn object(&mut self, record: &mut Record) -> Result<String, Aborted> {
        Ok(close(&mut record.text, "{}"))
    }

    fn into_fields(Record { text, mut fields }: Record) -> impl Iterator<Item = String> {
        fields.sort_unstable_by_key(|(name, _)| *name);
        fields.into_iter().map(move |(_, span)| text[span].to_owned())
    }
}
