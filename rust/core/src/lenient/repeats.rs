//! Keys that an object gives twice.

use jsonschema::json::cmp::equal;
use serde_json::Value;

use crate::json::{skip, skip_space};

/// `json` as a tree, unless an object in it gives one key two different values. `json` must be strict JSON.
pub(super) fn without_repeats(json: &str) -> Option<Value> {
    crate::stack::with_room(|| Walk { json, pos: 0 }.value())
}

struct Walk<'t> {
    json: &'t str,
    pos: usize,
}

impl Walk<'_> {
    /// The next byte after white space.
    fn peek(&mut self) -> Option<u8> {
        self.pos = skip_space(self.json.as_bytes(), self.pos);
        self.json.as_bytes().get(self.pos).copied()
    }

    /// Passes the bracket or comma before an entry, or the end of the container. Gives whether there is an entry.
    fn has_entry(&mut self) -> Option<bool> {
        let is_end = |byte| matches!(byte, b'}' | b']');
        let before = self.peek()?;
        self.pos += 1;
        if is_end(before) {
            return Some(false);
        }
        let is_empty = is_end(self.peek()?);
        self.pos += usize::from(is_empty);
        Some(!is_empty)
    }

    fn value(&mut self) -> Option<Value> {
        match self.peek()? {
            b'[' => {
                let mut items = Vec::new();
                while self.has_entry()? {
                    items.push(self.value()?);
                }
                Some(items.into())
            }
            b'{' => self.object(),
            _ => {
                let start = self.pos;
                self.pos = skip::value(self.json, start).ok()?;
                self.json[start..self.pos].parse().ok()
            }
        }
    }

    fn object(&mut self) -> Option<Value> {
        let mut members = serde_json::Map::new();
        while self.has_entry()? {
            let Value::String(key) = self.value()? else { return None };
            self.peek().filter(|&byte| byte == b':')?;
            self.pos += 1;
            let value = self.value()?;
            match members.get(&key) {
                Some(earlier) if !equal(earlier, &value) => return None,
                Some(_) => {}
                None => drop(members.insert(key, value)),
            }
        }
        Some(members.into())
    }
}

#[cfg(test)]
mod tests {
    use super::without_repeats;

    #[test]
    fn only_a_second_value_is_a_conflict() {
        let same = without_repeats(r#"[{"a": [1, {}], "b": [], "\u0061": [1.0, {}]}]"#);
        assert_eq!(same.unwrap().to_string(), r#"[{"a":[1,{}],"b":[]}]"#);
        assert_eq!(without_repeats(r#"[{"a": {"b": 1, "b": true}}]"#), None);
    }
}
