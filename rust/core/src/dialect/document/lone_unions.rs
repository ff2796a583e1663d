//! `anyOf` as the only key of its node, as Vertex wants it.

use serde_json::Value;

use crate::schema::keywords::{self, Keywords};
use crate::shape::Kinds;

/// Past this many members, a description is given once and not in each.
const MOST_DESCRIBED: usize = 8;

/// Moves the keywords beside each `anyOf` into its members, and flattens unions of unions.
pub(super) fn move_siblings_in(schema: &mut Value) {
    let Value::Object(node) = schema else { return };
    keywords::for_each_child_mut(node, move_siblings_in);
    let Some(Value::Array(nested)) = node.shift_remove("anyOf") else { return };
    let flat = nested.into_iter().flat_map(|mut member| match member.get_mut("anyOf").map(Value::take) {
        Some(Value::Array(inner)) => inner,
        _ => vec![member],
    });
    let mut members: Vec<Keywords> =
        flat.filter_map(|member| if let Value::Object(own) = member { Some(own) } else { None }).collect();
    let described = if members.len() <= MOST_DESCRIBED { members.len() } else { 1 };
    for (keyword, value) in std::mem::take(node) {
        match (keyword.as_str(), &value) {
            ("description", Value::String(outer)) => {
                for member in &mut members[..described] {
                    let own = member.get("description").and_then(Value::as_str).filter(|own| own != outer);
                    member.insert(
                        keyword.clone(),
                        own.map_or_else(|| outer.clone(), |own| format!("{outer}\n{own}")).into(),
                    );
                }
            }
            ("default" | "example", _) => {
                let is_of_its_type = |member: &Keywords| {
                    member.get("type").is_some_and(|name| Kinds::declared(name).meets(Kinds::of(&value)))
                        && member.get("enum").and_then(Value::as_array).is_none_or(|listed| listed.contains(&value))
                };
                let position = members.iter().position(is_of_its_type).unwrap_or(0);
                members[position].insert(keyword, value);
            }
            _ => {
                for member in &mut members {
                    member.entry(&keyword).or_insert_with(|| value.clone());
                }
            }
        }
    }
    node.insert("anyOf".into(), members.into());
}
