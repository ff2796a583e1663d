//! The grammar of values that are written between tags.

use serde_json::Value;

use super::arguments::{Arguments, Key, Style};
use super::forms::Form;
use super::lark::{either, sequence};
use crate::markup::syntax::{Slots, Tags, Types};
use crate::plan::Object;
use crate::shape::{Kinds, Presence};

impl<'p> Arguments<'_, 'p> {
    pub fn tagged_arguments(&mut self, object: &'p Object, tags: &'static Tags) -> Option<String> {
        let members = self.members(object, Style::Tags(tags))?;
        let has_rules = object.key_rules.as_ref().is_some_and(|rules| !rules.rules.is_empty());
        let may_be_empty = !has_rules && object.fields.iter().all(|field| field.presence != Presence::Required);
        if may_be_empty && !tags.no_values.is_empty() {
            return either(vec![members, self.lark.literal(tags.no_values)]);
        }
        Some(members)
    }

    /// A member or an item, with its tags.
    pub fn tagged(&mut self, key: Key<'_>, forms: &[Form<'p>], tags: &'static Tags) -> Option<String> {
        if let Key::Fixed(key) = key
            && !self.is_writable_key(key)
        {
            return None;
        }
        self.check_for_rival_objects(forms, tags);
        self.check_for_rival_types(forms, tags);
        // The values, by what the opening tag says of their type.
        let mut by_type: Vec<(&str, Vec<String>)> = Vec::new();
        for form in forms {
            let Some(value) = self.tagged_value(key, form, tags) else { continue };
            let type_word = tags.types.word_for(form.kind());
            match by_type.iter_mut().find(|(own, _)| *own == type_word) {
                Some((_, values)) => values.push(value),
                None => by_type.push((type_word, vec![value])),
            }
        }
        let template = if matches!(key, Key::Item) { tags.item } else { tags.open.written };
        let mut alternatives = Vec::with_capacity(by_type.len());
        for (type_word, values) in by_type {
            alternatives.push(sequence([&self.tag(template, key, type_word, tags), &either(values)?]));
        }
        either(alternatives)
    }

    fn tag(&mut self, template: &str, key: Key<'_>, type_word: &str, tags: &Tags) -> String {
        let slots = Slots { type_word, ..self.syntax.slots() };
        if let (Key::Free(rule), Some((before, after))) = (key, template.split_once("$key")) {
            let key = self.bare_key(rule, true);
            return self.lark.fused(&slots.fill(before), &key, &slots.fill(after));
        }
        self.lark.literal(&self.fill_key(template, key, slots, tags))
    }

    fn fill_key(&self, template: &str, key: Key<'_>, slots: Slots<'_>, tags: &Tags) -> String {
        let key = tags.escape(if let Key::Fixed(key) = key { key } else { "item" });
        Slots { key: &key, ..slots }.fill(template)
    }

    /// A value and its closing tag.
    fn tagged_value(&mut self, key: Key<'_>, form: &Form<'p>, tags: &'static Tags) -> Option<String> {
        // The closing tag is split where it repeats a key that is not known.
        let (template, rest) = match (key, tags.close.written.find("$key")) {
            (Key::Free(_), Some(start)) => {
                self.note("a closing tag must repeat its key");
                let (template, rest) = tags.close.written.split_at(start);
                (template, self.tag(rest, key, "", tags))
            }
            _ => (tags.close.written, String::new()),
        };
        let closer = self.fill_key(template, key, self.syntax.slots(), tags);
        let value = match form {
            Form::String(rule) => self.raw(*rule, &closer),
            Form::Constant(value) => {
                let spellings = match &**value {
                    Value::String(text) if self.holds_value_marker(text) => return None,
                    Value::String(text) => vec![text.clone()],
                    Value::Array(_) | Value::Object(_) if tags.nests() => vec![self.constant_container(value)?],
                    value => self.spellings(value, true)?,
                };
                either(spellings.into_iter().map(|spelling| self.lark.literal(&(spelling + &closer))).collect())?
            }
            Form::Array(_) | Form::Pairs(_) | Form::Object(_) if tags.nests() => {
                sequence([&self.entries(form, Style::Tags(tags))?, &self.lark.literal(&closer)])
            }
            _ => sequence([&self.literal(form)?, &self.lark.literal(&closer)]),
        };
        Some(sequence([&value, &rest]))
    }

    /// Notes where the members of a union give a raw value different types. The reader sees one value at a time.
    pub fn check_for_rival_objects(&mut self, forms: &[Form<'p>], tags: &Tags) {
        let is_typed_here = self.path.len() == 1 || tags.nests();
        if tags.types != Types::Unsaid || !is_typed_here || forms.len() < 2 {
            return;
        }
        let arrays = forms.iter().filter(|form| matches!(form, Form::Array(_) | Form::Pairs(_))).count();
        let objects: Vec<_> = forms
            .iter()
            .filter_map(|form| if let Form::Object(object) = form { Some(*object) } else { None })
            .collect();
        let plain = [Kinds::STRING, Kinds::INTEGER, Kinds::NUMBER, Kinds::BOOLEAN];
        let is_in_doubt = |object: &Object, other: &Object| {
            object.fields.iter().any(|field| {
                let kinds = self.plan.kinds(&field.node);
                let rival =
                    other.find(field.key.name(), 0).map(|position| self.plan.kinds(&other.fields[position].node));
                rival.is_some_and(|rival| rival != kinds || !plain.contains(&kinds))
            })
        };
        let has_rivals = objects.iter().enumerate().any(|(position, object)| {
            let is_open = object.fields.is_empty();
            objects[..position].iter().any(|other| is_open || other.fields.is_empty() || is_in_doubt(object, other))
        });
        if has_rivals || arrays > 1 {
            self.note(RIVAL_TYPES);
        }
    }

    /// Notes where a raw string may be read as JSON that does not fit.
    fn check_for_rival_types(&mut self, forms: &[Form<'p>], tags: &Tags) {
        let kinds = forms.iter().fold(Kinds::NONE, |kinds, form| kinds | form.kind().into());
        let is_any = forms
            .iter()
            .any(|form| matches!(form, Form::Array(array) if std::ptr::eq(*array, &crate::plan::ANY_ARRAY)));
        if tags.types == Types::Unsaid && kinds == Kinds::ALL && !is_any {
            self.note(RIVAL_TYPES);
        }
    }
}

const RIVAL_TYPES: &str = "a raw value must not read as another type that the schema allows";
