//! Puts calls into the form of the tools that they now go with: their names, and their dialect's rewrites.

use std::borrow::Cow;

use ahash::AHashMap;
use serde_json::{Value, json};

use super::notes::quoted;
use super::request::Draft;
use super::{Arguments, Block, Call, Content};
use crate::contract::Definition;
use crate::dialect;
use crate::plan::Plan;
use crate::provider::Provider;

/// One tool of a request.
#[derive(Clone, Copy)]
pub struct Tool<'a> {
    /// As it was declared, within its namespace.
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub wire_name: &'a str,
    /// True if it was declared to take free text.
    pub is_custom: bool,
    /// True if its provider sends that text as it is.
    pub takes_free_text: bool,
    /// The plan for its wire form, and its definition. `None` for a built-in tool.
    pub compiled: Option<(&'a Plan, &'a Definition)>,
}

impl<'a> Tool<'a> {
    /// The namespace that its calls name. A provider without namespaces has it within `wire_name`.
    pub(super) fn wire_namespace(&self) -> Option<&'a str> {
        self.namespace.filter(|_| self.wire_name == self.name)
    }
}

/// The tools of one request, which the host may compile only when they are asked for.
pub trait Tools {
    fn provider(&self) -> &'static Provider;
    fn is_empty(&self) -> bool;
    /// The tool that a call in this provider's form names.
    fn called(&self, namespace: Option<&str>, wire_name: &str) -> Option<Tool<'_>>;
    fn declared(&self, namespace: Option<&str>, name: &str) -> Option<Tool<'_>>;
}

/// Whose form a conversation has.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// It was made with the tools that it is sent with.
    Own,
    /// Its calls have the declared names and forms.
    Provider(&'static Provider),
    Tools(&'a dyn Tools),
}

impl<'a> Origin<'a> {
    /// The tool of the source that is called so, and the one that stands for it in `tools`.
    pub(super) fn resolve(
        self,
        tools: &'a dyn Tools,
        namespace: Option<&str>,
        name: &str,
    ) -> (Option<Tool<'a>>, Option<Tool<'a>>) {
        let before = match self {
            Self::Own => return (None, tools.called(namespace, name)),
            Self::Provider(_) => None,
            Self::Tools(source) => source.called(namespace, name),
        };
        let after = match before {
            Some(tool) => tools.declared(tool.namespace, tool.name),
            None => tools.declared(namespace, name).or_else(|| tools.called(namespace, name)),
        };
        (before, after)
    }
}

/// A namespace, and a name in it.
type FullName<'a> = (Option<Cow<'a, str>>, Cow<'a, str>);

/// A block that holds a call, and the position of its message.
type Found<'m, 'a> = (&'m mut Block<'a>, usize);

impl<'a> Draft<'a> {
    pub(super) fn restate(&mut self, origin: Origin<'a>, tools: &'a dyn Tools) {
        // Each tool is looked up once, and encodes all its calls in one go.
        let mut groups: Vec<Vec<Found<'_, 'a>>> = Vec::new();
        let mut by_name = AHashMap::new();
        for message in &mut self.messages {
            for block in &mut message.blocks {
                let Content::Call(call) = &block.content else { continue };
                let group = *by_name.entry((call.namespace.clone(), call.name.clone())).or_insert(groups.len());
                groups.resize_with(groups.len().max(group + 1), Vec::new);
                groups[group].push((block, message.position));
            }
        }
        for mut group in groups {
            let Content::Call(first) = &group[0].0.content else { continue };
            let (before, after) = origin.resolve(tools, first.namespace.as_deref(), &first.name);
            let full_name = match after {
                Some(tool) => (tool.wire_namespace().map(Cow::from), tool.wire_name.into()),
                None => unlisted_name(first, before, !self.is_foreign, tools.provider()),
            };
            let (_, name) = &full_name;
            if after.is_none() && *name != first.name {
                self.notes.add(group[0].1, format!("the name {} is sent as '{name}'", quoted(&first.name)));
            }
            for (block, _) in &mut group {
                rename(block, &full_name);
            }
            if !matches!(origin, Origin::Own) {
                let is_own_provider =
                    matches!(origin, Origin::Provider(source) if source.name == tools.provider().name);
                recode(&mut group, Recoding { before, after, is_own_provider, is_foreign: self.is_foreign });
            }
        }
    }
}

/// A name that the provider takes, for a call of a tool that is not among those sent.
fn unlisted_name<'a>(
    call: &Call<'a>,
    before: Option<Tool<'a>>,
    keeps_namespace: bool,
    provider: &Provider,
) -> FullName<'a> {
    let (mut namespace, mut name) = match before {
        Some(tool) => (tool.namespace.map(Cow::from), Cow::from(tool.name)),
        None => (call.namespace.clone(), call.name.clone()),
    };
    if let Some(namespace) = namespace.take_if(|_| !keeps_namespace) {
        name = crate::provider::qualified_name(&namespace, &name).into();
    }
    if name.is_empty() {
        name = "unnamed".into();
    }
    (namespace, provider.tool_names(&[name.into_owned()]).remove(0).into())
}

fn rename<'a>(block: &mut Block<'a>, (namespace, name): &FullName<'a>) {
    if let Content::Call(call) = &mut block.content
        && (call.name != *name || call.namespace != *namespace)
    {
        call.name = name.clone();
        call.namespace = namespace.clone();
        block.is_changed = true;
    }
}

/// How the arguments of one tool's calls change.
#[derive(Clone, Copy)]
struct Recoding<'a> {
    before: Option<Tool<'a>>,
    after: Option<Tool<'a>>,
    /// The source is named as the very provider of the tools, so the calls may have their wire form already.
    is_own_provider: bool,
    is_foreign: bool,
}

fn recode<'a>(group: &mut [Found<'_, 'a>], recoding: Recoding<'a>) {
    let rewriting = |tool: Option<Tool<'a>>| {
        let compiled = tool.filter(|tool| !tool.is_custom)?.compiled;
        compiled.filter(|(_, definition)| definition.has_own_wire_form)
    };
    let (undone, applied) = (rewriting(recoding.before), rewriting(recoding.after));
    let mut blocks = Vec::new();
    let mut values = Vec::new();
    for (block, _) in group {
        restate_free_text(block, recoding);
        let Content::Call(call) = &block.content else { continue };
        if (undone.is_some() || applied.is_some())
            && let Some(value) = value_of(&call.arguments)
        {
            values.push(value);
            blocks.push(block);
        }
    }
    let mut recoded = values.clone();
    if let Some((plan, _)) = undone {
        recoded = recoded.into_iter().map(|wire| dialect::decode(plan, wire)).collect();
    }
    if let Some((plan, definition)) = applied {
        // Without the source's tools, a call that is valid on the wire may be in that form already.
        let may_be_encoded = |value: &Value| recoding.before.is_none() && dialect::fits(plan, value);
        let is_encoded = |value: &Value, is_declared: &mut dyn FnMut() -> bool| {
            may_be_encoded(value) && (recoding.is_own_provider || !is_declared())
        };
        crate::stack::with_room(|| definition.encode_each(&mut recoded, is_encoded));
    }
    for ((block, old), new) in blocks.into_iter().zip(values).zip(recoded) {
        // Arguments must stay an object, as they would not if a tool that is gone had a list for its root.
        if let Content::Call(call) = &mut block.content
            && new != old
            && new.is_object()
        {
            call.arguments = Arguments::Value(new.into());
            block.is_changed = true;
        }
    }
}

/// The input of a custom tool is free text where the provider has such tools, and else an object with one string.
fn restate_free_text<'a>(block: &mut Block<'a>, recoding: Recoding<'a>) {
    let Content::Call(call) = &mut block.content else { return };
    let wants_free_text = match recoding.after {
        Some(tool) => tool.takes_free_text,
        None => call.arguments.is_free_text() && !recoding.is_foreign,
    };
    let restated = match (&call.arguments, wants_free_text) {
        (Arguments::FreeText(text), false) => Some(Arguments::Value(json!({Arguments::FREE_TEXT_KEY: text}).into())),
        (data, true) => value_of(data).and_then(free_text_in),
        (_, false) => None,
    };
    if let Some(arguments) = restated {
        call.arguments = arguments;
        block.given = None;
        block.is_changed = true;
    }
}

fn free_text_in<'a>(arguments: Value) -> Option<Arguments<'a>> {
    let members = arguments.as_object().filter(|members| members.len() == 1)?;
    let text = members.get(Arguments::FREE_TEXT_KEY)?.as_str()?;
    Some(Arguments::FreeText(text.to_owned().into()))
}

/// `None` for free text, and for JSON that repeats a key. Those stay as they are.
fn value_of(arguments: &Arguments<'_>) -> Option<Value> {
    match arguments {
        Arguments::Text(text) => dialect::parse(text),
        Arguments::Value(value) => Some((**value).clone()),
        Arguments::Given(data) => Some(data.to_value()),
        Arguments::FreeText(_) => None,
    }
}
