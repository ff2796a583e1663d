//! The grammar of values that are written as literals: JSON's, Python's and Gemma's.

use serde_json::Value;

use super::arguments::{Arguments, Key, Style};
use super::forms::Form;
use super::lark::{either, sequence};
use super::strings::{ESCAPED, ESCAPES, Encoding, StringRule};
use super::unmarked::{Alphabet, Stems};
use crate::markup::formats::JSON_CONSTANTS;
use crate::markup::marker;
use crate::markup::syntax::Body;
use crate::markup::write::{Notation, scalar};

const MAY_HOLD_MARKER: &str = "the string must not hold a marker of the format";

impl<'p> Arguments<'_, 'p> {
    /// A member or an item.
    pub fn literal_entry(&mut self, key: Key<'_>, forms: &[Form<'p>], style: Style) -> Option<String> {
        let key = match (key, style) {
            (Key::Item, _) => String::new(),
            (_, Style::Keywords) => self.unquoted_key(key, "=")?,
            (_, Style::Literals(Notation::Delimited(_))) => self.unquoted_key(key, ":")?,
            (Key::Fixed(key), _) => {
                let quoted = self.constant_string(key)?;
                sequence([&self.lark.literal(&quoted), &self.lark.regex(": ?")])
            }
            (Key::Free(rule), _) => sequence([&self.quoted(rule), &self.lark.regex(": ?")]),
        };
        let value = either(forms.iter().filter_map(|form| self.literal(form)).collect())?;
        Some(sequence([&key, &value]))
    }

    fn unquoted_key(&mut self, key: Key<'_>, after: &str) -> Option<String> {
        match key {
            Key::Fixed(key) => self.is_writable_key(key).then(|| self.lark.literal(&[key, after].concat())),
            Key::Free(rule) => {
                let key = self.bare_key(rule, after == ":");
                Some(self.lark.fused("", &key, after))
            }
            Key::Item => None,
        }
    }

    pub fn literal(&mut self, form: &Form<'p>) -> Option<String> {
        let notation = Notation::of(self.syntax);
        let style = Style::Literals(notation);
        match (form, notation) {
            (Form::Number(terminal), _) => Some(terminal.clone()),
            (Form::Constant(value), _) => {
                let spellings = self.spellings(value, !matches!(notation, Notation::Json))?;
                either(spellings.iter().map(|spelling| self.lark.literal(spelling)).collect())
            }
            (Form::String(rule), Notation::Delimited(delimiter)) => {
                Some(sequence([&self.lark.literal(delimiter), &self.raw(*rule, delimiter)]))
            }
            (Form::String(rule), _) => Some(self.quoted(*rule)),
            (Form::Object(_), _) => Some(sequence([r#""{""#, &self.entries(form, style)?, r#""}""#])),
            (Form::Array(_) | Form::Pairs(_), _) => Some(sequence([r#""[""#, &self.entries(form, style)?, r#""]""#])),
        }
    }

    /// The ways to write a value of an enum as a literal. With `has_own_constants`, it does not stand in JSON.
    pub fn spellings(&self, value: &Value, has_own_constants: bool) -> Option<Vec<String>> {
        let mut spellings = match value {
            Value::String(text) => vec![self.constant_string(text)?],
            Value::Array(_) | Value::Object(_) => vec![self.constant_container(value)?],
            _ => vec![scalar(value, JSON_CONSTANTS, self.syntax.exponents)],
        };
        if has_own_constants && (value.is_boolean() || value.is_null()) {
            spellings.push(scalar(value, self.syntax.constants, self.syntax.exponents));
            spellings.dedup();
        }
        Some(spellings)
    }

    fn constant_string(&self, text: &str) -> Option<String> {
        if self.holds_value_marker(text) {
            return None;
        }
        Some(match Notation::of(self.syntax) {
            Notation::Delimited(delimiter) => [delimiter, text, delimiter].concat(),
            _ => Value::from(text).to_string(),
        })
    }

    /// The markers that begin or end a raw value.
    fn value_markers(&self) -> [&'static str; 2] {
        let syntax = self.syntax;
        match &syntax.body {
            Body::Tags(tags) => [tags.open.read, tags.close.read],
            Body::Delimited(delimiter) => [delimiter, ""],
            _ => ["", ""],
        }
    }

    pub fn holds_value_marker(&self, text: &str) -> bool {
        text.contains('<') && self.value_markers().iter().any(|pattern| marker::find(pattern, text).is_some())
    }

    /// Text of the rule's length without the markers of values, as the body of a terminal.
    fn free_text(&mut self, rule: StringRule<'_>, encoding: Encoding) -> String {
        let is_escaped = encoding == Encoding::Escaped;
        let markers = self.value_markers();
        // No marker is this short.
        if markers == ["", ""] || rule.max < "<a:b>".len() {
            return format!("/{}/", rule.regex(encoding).regex);
        }
        if rule.max < crate::limits::TEXT_BYTES {
            self.note(format!("a string with < in it must not be longer than {} characters", rule.max));
        }
        let unmarked = self.unmarked[usize::from(is_escaped)].get_or_insert_with(|| {
            let mut stems = Stems::default();
            markers.iter().for_each(|marker| stems.add(marker, false));
            let escaped = Alphabet { excluded: ESCAPED, others: ESCAPES };
            stems.unmarked(if is_escaped { escaped } else { Alphabet::ALL }, self.lark)
        });
        unmarked.of_length(rule.min, rule.max)
    }

    /// The regex for a string that is not free, and whether it may hold a marker.
    fn constrained(&mut self, rule: StringRule<'_>, encoding: Encoding) -> (String, bool) {
        let constrained = rule.regex(encoding);
        for rule in constrained.left_out {
            self.note(format!("the string must fit {rule}"));
        }
        let may_hold_marker = constrained.may_hold_marker && self.value_markers() != ["", ""];
        if may_hold_marker {
            self.note(MAY_HOLD_MARKER);
        }
        (constrained.regex, may_hold_marker)
    }

    /// A string in double quotes.
    fn quoted(&mut self, rule: StringRule<'_>) -> String {
        let content = match rule.is_free() {
            true => self.free_text(rule, Encoding::Escaped),
            false => format!("/{}/", self.constrained(rule, Encoding::Escaped).0),
        };
        self.lark.terminal(&sequence([r#""\"""#, &content, r#""\"""#]))
    }

    /// A raw string, and the marker that ends it.
    pub fn raw(&mut self, rule: StringRule<'_>, closer: &str) -> String {
        if rule.is_free() {
            let content = self.free_text(rule, Encoding::Raw);
            return self.lark.fused("", &content, closer);
        }
        match self.constrained(rule, Encoding::Raw) {
            (regex, true) => self.lark.until(&regex, closer),
            (regex, false) => self.lark.fused("", &format!("/{regex}/"), closer),
        }
    }
}
