//! The wording of issues. None of them quotes a value.

use crate::issue::{Issue, LIMIT_EXCEEDED, Segment};
use crate::json::Kind;
use crate::plan::{Choices, Node, Object, Patterned, Plan};
use crate::schema::prose;
use crate::shape::Assembly;

pub(crate) fn wrong_kind(plan: &Plan, node: &Node, got: Kind) -> Issue {
    let got_name = got.name();
    match node {
        Node::Choice(choices) => choices.missed_by(got),
        Node::Never => Issue::new("not_allowed", "no value is allowed here"),
        Node::Embedded(_) => Issue::new("type", format!("expected a string that holds JSON, got {got_name}")),
        Node::Pairs(_) => not_pairs(got),
        Node::Object(object) if object.assembly != Assembly::Object => not_a_wrapper(object, got),
        _ => Issue::new("type", ["expected ", &plan.kinds(node).to_string(), ", got ", got_name].concat()),
    }
}

pub(super) fn not_pairs(got: Kind) -> Issue {
    Issue::new("type", format!(r#"expected an array of {{"key", "value"}}, got {}"#, got.name()))
}

/// For an object that only the wire form has, the keys say what is wanted.
pub(super) fn not_a_wrapper(object: &Object, got: Kind) -> Issue {
    let keys: Vec<_> = object.fields.iter().map(|field| format!("{:?}: ...", field.key.name())).collect();
    Issue::new("type", format!("expected an object {{{}}}, got {}", keys.join(", "), got.name()))
}

pub(super) fn at_key(key: &str, issue: Issue) -> Issue {
    Issue { path: vec![Segment::Key(key.into())], ..issue }
}

pub(super) fn missing_tag(tags: &Choices) -> Issue {
    Issue::new("missing", format!("this key is required; expected {}", tags.in_words()))
}

pub(crate) fn fraction() -> Issue {
    Issue::new("type", "expected integer, got a number with a fraction")
}

/// `keyword` is a bound on the length of a string or an array.
pub(crate) fn length(keyword: &str, bound: usize) -> Issue {
    let code = if keyword.starts_with("min") { "too_short" } else { "too_long" };
    Issue::new(code, format!("expected {}", prose::constraint(keyword, &bound.into())))
}

pub(crate) fn missing() -> Issue {
    Issue::new("missing", "this key is required")
}

pub(crate) fn repeated_key() -> Issue {
    Issue::new("repeated_key", "this key is given more than once")
}

/// A hidden key is answered like any other, so that the answer does not reveal it.
pub(crate) fn unknown_key(object: &Object, key: &str) -> Issue {
    const LONGEST_COMPARED: usize = 128;
    const LISTED: usize = 8;
    let visible = || object.fields.iter().filter(|field| !field.is_alias).map(|field| field.key.name());
    let lowercase = key.chars().take(LONGEST_COMPARED).collect::<String>().to_lowercase();
    let similarity = |name: &str| strsim::jaro_winkler(&lowercase, &name.to_lowercase());
    let nearest = visible().map(|name| (similarity(name), name)).max_by(|left, right| left.0.total_cmp(&right.0));
    let message = match nearest {
        Some((0.8.., name)) => format!("unknown key; did you mean {name:?}?"),
        Some(_) if object.fields.len() <= LISTED => {
            format!(
                "unknown key; the keys are {}",
                visible().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
            )
        }
        _ => "unknown key".into(),
    };
    Issue::new("unknown_key", message)
}

pub(super) fn unmatched_key(object: &Object, by_key: &Patterned, key: &str) -> Issue {
    let mut issue = unknown_key(object, key);
    let allowed = by_key.patterns.iter().filter(|(_, node)| !matches!(node, Node::Never));
    let patterns: Vec<_> = allowed.map(|(pattern, _)| pattern.source.as_str()).take(8).collect();
    if !patterns.is_empty() {
        issue.message += &format!("; other keys must match the pattern {}", patterns.join(" or "));
    }
    issue
}

pub(super) fn too_indirect() -> Issue {
    Issue::new(LIMIT_EXCEEDED, "the value is nested too deeply for the unions and references of its schema")
}

pub(super) fn equal_hashes() -> Issue {
    Issue::new(LIMIT_EXCEEDED, "more than 1,000 keys of one map have the same hash")
}

pub(super) fn reread_budget() -> Issue {
    Issue::new(LIMIT_EXCEEDED, "the schema's unevaluated keywords take more steps than their budget allows")
}

pub(super) fn stack_too_small() -> Issue {
    Issue::new(LIMIT_EXCEEDED, "the value is nested too deeply for the stack of this thread")
}

pub(super) fn reserved_key() -> Issue {
    Issue::new("unknown_key", "this key cannot be given among the other keys")
}

pub(super) fn pattern_budget() -> Issue {
    Issue::new(LIMIT_EXCEEDED, "matching a pattern takes more steps than its budget allows")
}
