//! Arguments that arrive as scalars, each with its JSONPath (RFC 9535).

use serde_json::{Map, Value};

use super::Growing;
use crate::issue::Segment;
use crate::limits;

/// The arguments so far. While leaves come in the order of a JSON text, that text is written along with them.
#[derive(Debug)]
pub(crate) struct Leaves {
    tree: Value,
    /// The path of the latest leaf.
    latest: Vec<Segment>,
    /// Strings that more is to come for.
    open_strings: Vec<Vec<Segment>>,
    is_in_order: bool,
}

impl Default for Leaves {
    fn default() -> Self {
        Self { tree: Map::new().into(), latest: Vec::new(), open_strings: Vec::new(), is_in_order: true }
    }
}

impl Growing {
    /// Adds a leaf, or more of a string. Without a value it ends that string. `None` if it does not fit the others.
    pub(crate) fn add_leaf(&mut self, path: &str, value: Option<Value>, continues: bool) -> Option<()> {
        let mut leaves = self.leaves.take().unwrap_or_default();
        let text = segments(path).and_then(|path| leaves.add(path, value, continues));
        self.extend(text.as_deref().filter(|_| leaves.is_in_order).unwrap_or_default());
        self.leaves = Some(leaves);
        text.map(drop)
    }

    /// Closes the arguments, and says whether every string in them has ended.
    pub(crate) fn end_leaves(&mut self) -> bool {
        let Some(leaves) = self.leaves.take() else { return true };
        if !leaves.open_strings.is_empty() {
            return false;
        }
        if leaves.is_in_order {
            self.extend(&closers(&leaves.latest));
        } else {
            self.replace(&leaves.tree.to_string());
        }
        true
    }
}

impl Leaves {
    /// Gives the text that this leaf adds.
    fn add(&mut self, path: Vec<Segment>, value: Option<Value>, continues: bool) -> Option<String> {
        let open = self.open_strings.iter().position(|open| *open == path);
        let mut text = String::new();
        let piece = match (open, value) {
            (Some(open), value @ (None | Some(Value::String(_)))) => {
                self.is_in_order &= path == self.latest;
                self.open_strings.swap_remove(open);
                let Value::String(string) = self.place(&path)? else { return None };
                let piece = value.unwrap_or_else(|| "".into());
                string.push_str(piece.as_str()?);
                piece.to_string()[1..].to_owned()
            }
            (None, Some(value)) => {
                text = self.approach(&path)?;
                let piece = value.to_string();
                *self.place(&path)? = value;
                piece
            }
            _ => return None,
        };
        match piece.strip_suffix('"') {
            Some(unclosed) if continues => {
                (self.open_strings.len() < limits::NESTING).then(|| self.open_strings.push(path.clone()))?;
                text.push_str(unclosed);
            }
            _ => text.push_str(&piece),
        }
        self.latest = path;
        Some(text)
    }

    /// The text between the latest leaf and a new one at `path`. `None` if something is there already.
    fn approach(&mut self, path: &[Segment]) -> Option<String> {
        let mut node = Some(&self.tree);
        let existing = path.iter().take_while(|segment| {
            node = node.and_then(|node| match segment {
                Segment::Key(key) => node.get(key),
                Segment::Index(index) => node.get(index),
            });
            node.is_some()
        });
        let existing = existing.count();
        path.get(existing)?;
        let shared = path.iter().zip(&self.latest).take_while(|(new, old)| new == old).count();
        self.is_in_order &= shared == existing && self.open_strings.is_empty();
        let mut text = closers(self.latest.get(shared + 1..).unwrap_or_default());
        for (depth, segment) in path.iter().enumerate().skip(shared) {
            text.push(match segment {
                _ if depth == shared && !self.latest.is_empty() => ',',
                Segment::Key(_) => '{',
                Segment::Index(_) => '[',
            });
            if let Segment::Key(key) = segment {
                text.push_str(&format!("{}:", Value::from(key.as_str())));
            }
        }
        Some(text)
    }

    /// The value at `path`, made if it is new. `None` where the path leads into a scalar, or leaves a gap in an array.
    fn place(&mut self, path: &[Segment]) -> Option<&mut Value> {
        path.iter().enumerate().try_fold(&mut self.tree, |node, (depth, segment)| {
            let empty = || match path.get(depth + 1) {
                Some(Segment::Key(_)) => Map::new().into(),
                _ => Value::Array(Vec::new()),
            };
            match (node, segment) {
                (Value::Object(members), Segment::Key(key)) => Some(members.entry(key).or_insert_with(empty)),
                (Value::Array(items), &Segment::Index(index)) => {
                    items.extend((index == items.len()).then(empty));
                    items.get_mut(index)
                }
                _ => None,
            }
        })
    }
}

/// The brackets that close the containers along `path`.
fn closers(path: &[Segment]) -> String {
    path.iter().rev().map(|segment| if matches!(segment, Segment::Key(_)) { '}' } else { ']' }).collect()
}

/// The names and indices of a path such as `$.a[0]['b.c']`.
fn segments(path: &str) -> Option<Vec<Segment>> {
    let mut rest = path.strip_prefix('$')?;
    let mut segments = Vec::new();
    while !rest.is_empty() && segments.len() < limits::NESTING {
        let (segment, after) = match rest.as_bytes() {
            [b'.', ..] => {
                let (name, after) = rest[1..].split_at(rest[1..].find(['.', '[']).unwrap_or(rest.len() - 1));
                ((!name.is_empty()).then(|| Segment::Key(name.into()))?, after)
            }
            [b'[', quote @ (b'\'' | b'"'), ..] => quoted_name(&rest[2..], char::from(*quote))?,
            _ => {
                let (digits, after) = rest.strip_prefix('[')?.split_once(']')?;
                (Segment::Index(digits.parse().ok()?), after)
            }
        };
        segments.push(segment);
        rest = after;
    }
    (rest.is_empty() && !segments.is_empty()).then_some(segments)
}

/// The name that `text` starts with, and what follows its closing quote and bracket.
fn quoted_name(text: &str, quote: char) -> Option<(Segment, &str)> {
    let mut json = String::from('"');
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            character if character == quote => break,
            '\\' => match characters.next()? {
                '\'' => json.push('\''),
                escaped => json.extend(['\\', escaped]),
            },
            '"' => json.push_str("\\\""),
            character => json.push(character),
        }
    }
    json.push('"');
    Some((Segment::Key(serde_json::from_str(&json).ok()?), characters.as_str().strip_prefix(']')?))
}
