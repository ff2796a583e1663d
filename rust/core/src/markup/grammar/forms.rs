//! A plan's node as the forms that its value may take. Whatever else the node tests becomes a note.

use std::borrow::Cow;

use serde_json::Value;

use super::arguments::Arguments;
use super::numbers;
use super::strings::StringRule;
use crate::json::Kind;
use crate::markup::write::kind_of;
use crate::plan::{ANY_ARRAY, ANY_OBJECT, Array, Node, Object};

pub(super) enum Form<'p> {
    Constant(Cow<'p, Value>),
    /// The numbers that this terminal matches.
    Number(String),
    String(StringRule<'p>),
    Array(&'p Array),
    /// A map, as a list of these entries.
    Pairs(&'p Object),
    Object(&'p Object),
}

impl Form<'_> {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Constant(value) => kind_of(value),
            Self::Number(_) => Kind::Number,
            Self::String(_) => Kind::String,
            Self::Array(_) | Self::Pairs(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }
}

pub(super) const DISTINCT_KEYS: &str = "keys that the schema does not list must fit it, and differ from all others";

impl<'p> Arguments<'_, 'p> {
    pub fn forms(&mut self, node: &'p Node) -> Vec<Form<'p>> {
        let mut forms = Vec::new();
        self.add_forms(node, &mut forms);
        forms
    }

    fn add_forms(&mut self, node: &'p Node, forms: &mut Vec<Form<'p>>) {
        let constant = |value: Value| Form::Constant(Cow::Owned(value));
        match node {
            Node::Never => {}
            Node::Null => forms.push(constant(Value::Null)),
            Node::Boolean => forms.extend([constant(true.into()), constant(false.into())]),
            Node::Integer { bounds: None, .. } => forms.push(self.any_number(true)),
            Node::Number { bounds: None, .. } => forms.push(self.any_number(false)),
            &Node::Integer { min, max, .. } => forms.push(self.number(numbers::integers(Some(min), Some(max)), true)),
            &Node::Number { min, max, .. } => forms.push(self.number(numbers::floats(min, max), false)),
            &Node::String { min, max } => forms.push(Form::String(StringRule { min, max, ..StringRule::ANY })),
            Node::Text(text) => forms.push(Form::String(StringRule::of(text))),
            Node::Choice(choices) => forms.extend(choices.values().map(Form::Constant)),
            Node::Array(array) => forms.push(Form::Array(array)),
            Node::Object(object) => forms.push(Form::Object(object)),
            Node::Pairs(entry) => {
                self.note("its keys must differ");
                forms.push(Form::Pairs(entry));
            }
            Node::Embedded(_) => {
                self.note("the string must hold JSON that fits the schema");
                forms.push(Form::String(StringRule::ANY));
            }
            Node::Any => {
                if !self.is_in_free_value {
                    self.note("the keys of an object in it must differ");
                }
                self.add_any(forms);
            }
            Node::Union(union) => union.members.iter().for_each(|member| self.add_forms(member, forms)),
            _ => {
                self.note_rules(node);
                if let Some(inner) = self.plan.inner(node) {
                    self.add_forms(inner, forms);
                }
                if matches!(node, Node::Nullable(_)) {
                    forms.push(constant(Value::Null));
                }
            }
        }
    }

    fn add_any(&mut self, forms: &mut Vec<Form<'p>>) {
        self.add_forms(&Node::Null, forms);
        self.add_forms(&Node::Boolean, forms);
        forms.push(self.any_number(false));
        forms.extend([Form::String(StringRule::ANY), Form::Array(&ANY_ARRAY), Form::Object(&ANY_OBJECT)]);
    }

    /// Notes what a node tests beyond the node inside it.
    fn note_rules(&mut self, node: &Node) {
        match node {
            Node::Nullable(_) | Node::Ref(_) => {}
            Node::Foreign(foreign) if foreign.is_direct && foreign.steps.is_none() => {}
            Node::Ruled(ruled) => ruled.rules.iter().for_each(|rule| self.note(rule.message.clone())),
            _ => self.note("the declaration's own code may refuse it"),
        }
    }

    fn any_number(&mut self, is_integer: bool) -> Form<'p> {
        let terminal = self.any_numbers[usize::from(is_integer)].get_or_insert_with(|| {
            let regex = match is_integer {
                true => numbers::integers(None, None).map(|regex| format!(r"{regex}|-?(0|[1-9][0-9]{{0,14}})\.0")),
                false => numbers::floats(f64::MIN, f64::MAX),
            };
            self.lark.regex(&regex.unwrap_or_default())
        });
        Form::Number(terminal.clone())
    }

    fn number(&mut self, regex: Option<String>, is_integer: bool) -> Form<'p> {
        let Some(regex) = regex else {
            self.note("the number must be within its bounds");
            return self.any_number(is_integer);
        };
        Form::Number(self.lark.regex(&regex))
    }
}
