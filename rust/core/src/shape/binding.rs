//! What a host's schema says about the objects to build.

use serde_json::Value;

use super::Codec;

/// A position in the host's list of objects: a class, a function or an enum member.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hook(pub u32);

/// How a value becomes an object of the host language. The host writes this into the schema that it makes from a type,
/// under `x-toolwire`; hooks are positions in a list that the host keeps.
#[derive(Debug, Clone, Default)]
pub(crate) struct Binding<'s> {
    pub codec: Option<Codec>,
    /// Makes an instance from the properties of an object; or, for a time, its zone from an offset in seconds.
    pub class: Option<Hook>,
    /// Applied to the finished value, in order.
    pub calls: Vec<Hook>,
    /// Another library's validator, which is given the decoded JSON and has the last word.
    pub foreign: Option<Hook>,
    /// True if the bindings within build exactly what `foreign` would.
    pub is_direct: bool,
    /// What the host has left to do with the value that those bindings build.
    pub steps: Option<Hook>,
    /// The properties that `class` wants as JSON text.
    pub parts: Vec<&'s str>,
    /// Keys to refuse even in an open object.
    pub hidden: Vec<&'s str>,
    /// Further names that a property is accepted under, each with the name in the document. One without
    /// a name holds the property somewhere inside, and so takes any value.
    pub aliases: Vec<(&'s str, Option<&'s str>)>,
}

pub(super) fn hook(value: &Value) -> Option<Hook> {
    value.as_u64().map(|position| Hook(position as u32))
}

impl<'s> Binding<'s> {
    /// Takes in one more binding of the same value. Those further in come later, and their calls run first.
    pub(super) fn absorb(&mut self, written: &'s Value) {
        let list = |key| written[key].as_array().into_iter().flatten();
        self.codec = self.codec.or(written["codec"].as_str().and_then(Codec::named));
        self.class = self.class.or(hook(&written["class"]));
        self.foreign = self.foreign.or(hook(&written["foreign"]));
        self.is_direct |= written["direct"] == true;
        self.steps = self.steps.or(hook(&written["steps"]));
        self.parts.extend(list("parts").filter_map(Value::as_str));
        self.calls.splice(..0, list("calls").filter_map(hook));
        self.hidden.extend(list("hidden").filter_map(Value::as_str));
        let aliases = written["aliases"].as_object().into_iter().flatten();
        self.aliases.extend(aliases.map(|(alias, name)| (alias.as_str(), name.as_str())));
    }
}
