//! The grammar of a tool's arguments, from its plan: the walk over containers, which all formats share.

use std::borrow::Cow;

use ahash::AHashMap;
use serde_json::Value;

use super::forms::{DISTINCT_KEYS, Form};
use super::lark::{Lark, either, sequence};
use super::members::{self, Member, Members, has_fixed_order};
use super::strings::{Encoding, StringRule};
use super::unmarked::Unmarked;
use crate::markup::syntax::{Body, Format, Syntax, Tags};
use crate::markup::write::Notation;
use crate::plan::{ANY_ARRAY, ANY_OBJECT, Array, Node, Object, Plan};
use crate::schema::Note;
use crate::shape::{Kinds, Presence};

/// Writes the rules for the arguments of one tool after another. An expression is `None` where no value fits.
pub(super) struct Arguments<'a, 'p> {
    pub lark: &'a mut Lark,
    pub format: &'static Format,
    pub syntax: &'static Syntax,
    pub plan: &'p Plan,
    /// The tool's name, and the keys down to the value at hand.
    pub path: Vec<String>,
    pub notes: Vec<Note>,
    /// True inside a value that may be anything, which has had its note.
    pub is_in_free_value: bool,
    /// The terminals for any number, and for any integer.
    pub any_numbers: [Option<String>; 2],
    /// Text without the markers of values, as it is written raw and with escapes.
    pub unmarked: [Option<Unmarked>; 2],
    /// The rule of each container, by its address. A recursive one needs its name before its body.
    containers: AHashMap<(usize, bool), Option<String>>,
}

/// How the entries of a container are written.
#[derive(Clone, Copy)]
pub(super) enum Style {
    Literals(Notation),
    /// Python's keyword arguments.
    Keywords,
    Tags(&'static Tags),
}

#[derive(Clone, Copy)]
pub(super) enum Key<'k> {
    Fixed(&'k str),
    Free(StringRule<'k>),
    /// None, for the item of a list.
    Item,
}

impl<'a, 'p> Arguments<'a, 'p> {
    pub fn new(lark: &'a mut Lark, format: &'static Format, syntax: &'static Syntax, plan: &'p Plan) -> Self {
        Self {
            lark,
            format,
            syntax,
            plan,
            path: Vec::new(),
            notes: Vec::new(),
            is_in_free_value: false,
            any_numbers: Default::default(),
            unmarked: Default::default(),
            containers: AHashMap::new(),
        }
    }

    /// The body of a call, from after its head or its envelope's start.
    pub fn of_tool(&mut self, name: &str, plan: &'p Plan) -> Option<String> {
        self.plan = plan;
        self.path = vec![name.to_owned()];
        let syntax = self.syntax;
        let forms = self.forms(&plan.root);
        let mut alternatives = Vec::new();
        for form in &forms {
            let Form::Object(object) = *form else { continue };
            alternatives.extend(match &syntax.body {
                Body::Json | Body::Envelope(_) => self.literal(form),
                Body::Python => self.members(object, Style::Keywords).map(|members| sequence([&members, r#"")""#])),
                Body::Delimited(delimiter) => {
                    let members = self.members(object, Style::Literals(Notation::Delimited(delimiter)));
                    members.map(|members| sequence([&members, r#""}""#]))
                }
                Body::Tags(tags) => self.tagged_arguments(object, tags),
            });
        }
        if let Body::Tags(tags) = &syntax.body {
            self.check_for_rival_objects(&forms, tags);
        }
        either(alternatives).map(|body| self.lark.rule(body))
    }

    pub fn note(&mut self, message: impl Into<Cow<'static, str>>) {
        let note = Note { path: self.path.clone(), message: message.into() };
        if !self.notes.iter().rev().take(8).any(|earlier| *earlier == note) {
            self.notes.push(note);
        }
    }

    /// The entries of a container, without the brackets or tags around them.
    pub fn entries(&mut self, container: &Form<'p>, style: Style) -> Option<String> {
        let address = match *container {
            Form::Array(array) => std::ptr::from_ref(array).addr(),
            Form::Object(object) | Form::Pairs(object) => std::ptr::from_ref(object).addr(),
            _ => return None,
        };
        // The entry of a list of pairs has the address of that list.
        let key = (address, matches!(container, Form::Pairs(_)));
        if let Some(known) = self.containers.get(&key) {
            return known.clone();
        }
        let name = self.lark.reserve();
        self.containers.insert(key, Some(name.clone()));
        let body = crate::stack::with_room(|| match *container {
            Form::Array(array) => self.items(array, style),
            Form::Pairs(entry) => {
                let item = self.entry(Key::Item, &[Form::Object(entry)], style);
                let separator = self.separator(style);
                members::items(&[], item.as_deref(), (0, usize::MAX), &separator, self.lark)
            }
            Form::Object(object) => self.members(object, style),
            _ => None,
        });
        self.lark.define(&name, body.as_deref().unwrap_or_default());
        let rule = body.map(|_| name);
        self.containers.insert(key, rule.clone());
        rule
    }

    fn separator(&mut self, style: Style) -> String {
        match style {
            Style::Tags(_) => String::new(),
            Style::Literals(Notation::Delimited(_)) => r#"",""#.into(),
            _ => self.lark.regex(", ?"),
        }
    }

    /// A member or an item, whose value takes any of these forms.
    fn entry(&mut self, key: Key<'_>, forms: &[Form<'p>], style: Style) -> Option<String> {
        let entry = match style {
            Style::Tags(tags) => self.tagged(key, forms, tags)?,
            _ => self.literal_entry(key, forms, style)?,
        };
        Some(self.lark.rule(entry))
    }

    fn entry_of(&mut self, key: Key<'_>, node: &'p Node, may_be_null: bool, style: Style) -> Option<String> {
        self.path.push(if let Key::Fixed(key) = key { key } else { "*" }.to_owned());
        let mut forms = self.forms(node);
        if may_be_null && !self.plan.kinds(node).meets(Kinds::NULL) {
            forms.push(Form::Constant(Cow::Owned(Value::Null)));
        }
        let entry = self.entry(key, &forms, style);
        self.path.pop();
        entry
    }

    fn items(&mut self, array: &'p Array, style: Style) -> Option<String> {
        let was_in_free_value = self.is_in_free_value;
        self.is_in_free_value |= std::ptr::eq(array, &ANY_ARRAY);
        let prefix: Vec<_> =
            array.prefix.iter().map_while(|node| self.entry_of(Key::Item, node, false, style)).collect();
        let mut rest = None;
        if prefix.len() == array.prefix.len() && prefix.len() < array.max {
            rest = self.entry_of(Key::Item, &array.rest, false, style);
        }
        self.is_in_free_value = was_in_free_value;
        let separator = self.separator(style);
        members::items(&prefix, rest.as_deref(), (array.min, array.max), &separator, self.lark)
    }

    pub fn members(&mut self, object: &'p Object, style: Style) -> Option<String> {
        let mut fields: Vec<_> = object.fields.iter().enumerate().filter(|(_, field)| !field.is_alias).collect();
        if matches!(style, Style::Literals(Notation::Delimited(_))) {
            fields.sort_by_cached_key(|(_, field)| field.key.name().to_lowercase());
        }
        let mut members = Vec::with_capacity(fields.len());
        for (position, field) in fields {
            let key = field.key.name();
            let is_required = field.presence == Presence::Required;
            let may_be_null = field.presence == Presence::NullIsAbsent;
            match self.entry_of(Key::Fixed(key), &field.node, may_be_null, style) {
                Some(expression) => members.push(Member { expression, is_required, position }),
                None if is_required => return None,
                None => {}
            }
        }
        let other = self.other_member(object, style);
        let separator = self.separator(style);
        let members = Members { members, other, separator: &separator };

        // A rule counts the keys that have a value, which only the plain case shows.
        let is_plain = members.other.is_none() && object.fields.iter().all(|f| f.presence != Presence::NullIsAbsent);
        let rules = object.key_rules.as_deref();
        let is_fixed = has_fixed_order(object);
        if !is_fixed
            && is_plain
            && let Some(members) = members.in_any_order(rules, self.lark)
        {
            return Some(members);
        }
        rules.iter().flat_map(|rules| &rules.rules).for_each(|rule| self.note(rule.message.clone()));
        if is_fixed { Some(members.in_order(self.lark)) } else { members.in_any_order(None, self.lark) }
    }

    /// A member whose key is no field. Keys that an object with fields only tolerates are not offered.
    fn other_member(&mut self, object: &'p Object, style: Style) -> Option<String> {
        let is_any_object = std::ptr::eq(object, &ANY_OBJECT);
        let was_in_free_value = self.is_in_free_value;
        let mut alternatives = Vec::new();
        if let Some(overflow) = object.overflow() {
            alternatives.extend(self.entry(Key::Fixed(overflow.key.name()), &[Form::Pairs(&overflow.entry)], style));
        }
        // The note on this object's keys covers those of its values.
        self.is_in_free_value = true;
        let mut rest = &object.rest;
        if let Some(by_key) = object.key_rules.as_ref().and_then(|rules| rules.patterned.as_ref()) {
            for (pattern, node) in &by_key.patterns {
                let key = Key::Free(StringRule { pattern: Some(pattern), ..StringRule::ANY });
                alternatives.extend(self.entry_of(key, node, false, style));
            }
            rest = &by_key.rest;
        }
        let is_tolerated = matches!(rest, Node::Any) && !(object.fields.is_empty() && alternatives.is_empty());
        if !is_tolerated && !matches!(rest, Node::Never) {
            let keys = match &object.keys {
                Some(keys) => self.forms(keys),
                None => vec![Form::String(StringRule::ANY)],
            };
            for key in &keys {
                let key = match key {
                    Form::String(rule) => Key::Free(*rule),
                    Form::Constant(constant) if constant.is_string() => {
                        Key::Fixed(constant.as_str().unwrap_or_default())
                    }
                    _ => continue,
                };
                alternatives.extend(self.entry_of(key, rest, false, style));
            }
        }
        self.is_in_free_value = was_in_free_value;
        let is_noted = is_any_object && self.path.len() > 1;
        if !alternatives.is_empty() && !is_noted {
            self.note(DISTINCT_KEYS);
        }
        either(alternatives).map(|other| self.lark.rule(other))
    }

    /// The terminal for a key without quotes.
    pub fn bare_key(&mut self, rule: StringRule<'_>, may_hold_spaces: bool) -> String {
        if rule.pattern.is_some() {
            return self.lark.regex(&rule.regex(Encoding::Name).regex);
        }
        if may_hold_spaces {
            let letter = r"([A-Za-z0-9_.\u002d]|[^\u0000-\u007f])";
            return self.lark.regex(&format!("{letter}( ?{letter}){{0,60}}"));
        }
        self.lark.regex("[A-Za-z_][A-Za-z0-9_]{0,99}")
    }
}
