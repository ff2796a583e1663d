//! Whether the model must call a tool, and which.

use super::notes::quoted;
use super::request::{Draft, Order};
use super::{Node, Refused, Tool};
use crate::provider::Sent;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Auto,
    Required,
    None,
}

#[derive(Debug, Clone, Default)]
pub struct Choice<'a> {
    /// `None` where nothing is said, or only something that the other APIs cannot say.
    pub mode: Option<Mode>,
    /// The tools that may be called, each with its namespace. Empty for all.
    pub names: Vec<(Option<&'a str>, &'a str)>,
    /// Whether a turn may have several calls.
    pub parallel: Option<bool>,
    /// True if the one tool that is named takes free text.
    pub is_for_free_text: bool,
    /// True if it names a built-in tool, or is otherwise its own API's alone.
    pub is_private: bool,
}

/// Which of the tools are sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Offered<'a> {
    All,
    /// By their names on the wire.
    Only(Vec<&'a str>),
    None,
    /// None of them, but the API wants a tool beside a history with calls.
    Placeholder,
}

impl<'a> Choice<'a> {
    /// Reads a mode in any API's word for it.
    pub(crate) fn by_word(word: &str) -> Self {
        let mode = match word {
            "auto" | "AUTO" => Some(Mode::Auto),
            "required" | "any" | "ANY" => Some(Mode::Required),
            "none" | "NONE" => Some(Mode::None),
            _ => None,
        };
        Self { mode, is_private: mode.is_none() && !word.is_empty(), ..Self::default() }
    }

    pub(crate) fn forcing(namespace: Option<&'a str>, name: &'a str) -> Self {
        Self { mode: Some(Mode::Required), names: vec![(namespace, name)], ..Self::default() }
    }

    /// Limits it to the tools in a list of strings.
    pub(crate) fn among(self, names: &'a Node<'a>) -> Self {
        Self { names: names.items().iter().map(|name| (None, name.word())).collect(), ..self }
    }

    /// The one tool that must be called.
    pub(crate) fn forced(&self) -> Option<(Option<&'a str>, &'a str)> {
        match (self.mode, &self.names[..]) {
            (Some(Mode::Required), [only]) => Some(*only),
            _ => None,
        }
    }

    /// The mode, given an API's words for auto, required and none.
    pub(crate) fn word(&self, [auto, required, none]: [&'static str; 3]) -> Option<&'static str> {
        self.mode.map(|mode| match mode {
            Mode::Auto => auto,
            Mode::Required => required,
            Mode::None => none,
        })
    }
}

impl<'a> Draft<'a> {
    /// The keys that hold the tool choice, and the tools to send with them. `given` is the caller's request.
    pub(super) fn choose(
        &mut self,
        order: &Order<'a>,
        given: &'a Node<'a>,
    ) -> Result<(Sent<'a>, Offered<'a>), Refused> {
        let nothing = Sent::Object(Vec::new());
        let (mut choice, named) = self.wanted(order, given)?;
        if order.tools.is_empty() && choice.mode == Some(Mode::Required) {
            return Err(Refused::Choice("a call is required, but there are no tools".into()));
        }
        if order.tools.is_empty() || (self.target.needs_tools && choice.mode == Some(Mode::None)) {
            return Ok((nothing, self.without_tools()));
        }
        if choice.parallel == Some(false) && !self.target.limits_parallel {
            self.notes.add_at("parallel", "this provider cannot be told to make one call at a time");
        }
        let names: Vec<_> = named.iter().map(|tool| (tool.wire_namespace(), tool.wire_name)).collect();
        let stays = !self.is_foreign && order.choice.is_none() && names == choice.names;
        choice.names = names;
        choice.is_for_free_text = named.first().is_some_and(|tool| tool.takes_free_text);
        let mut offered = Offered::All;
        if !choice.names.is_empty() && choice.forced().is_none() {
            // Not every API can name several tools, but each can be sent those alone.
            let allowed = std::mem::take(&mut choice.names);
            if stays {
                choice.mode = None;
            } else {
                self.notes.add_at("tools", "only the tools that the choice allows are sent");
                offered = Offered::Only(allowed.into_iter().map(|(_, name)| name).collect());
            }
        }
        let is_as_given = stays && order.parallel.is_none();
        let mut keys = if is_as_given { nothing } else { (self.target.write_choice)(&choice) };
        if !self.is_foreign {
            keys = keys.over_keys(given, self.target.choice_keys);
        }
        Ok((keys, offered))
    }

    /// What the caller asks for, or else what the request said, and the tools that it names.
    fn wanted(&mut self, order: &Order<'a>, given: &'a Node<'a>) -> Result<(Choice<'a>, Vec<Tool<'a>>), Refused> {
        let mut choice = (self.source.read_choice)(given);
        let parallel = order.parallel.or(choice.parallel);
        match order.choice {
            Some(word @ ("auto" | "required" | "none")) => choice = Choice::by_word(word),
            Some(name) => {
                let tool = order.tools.declared(None, name).or_else(|| order.tools.called(None, name));
                let tool = tool.ok_or_else(|| unknown(name))?;
                return Ok((Choice { parallel, ..Choice::forcing(tool.namespace, tool.name) }, vec![tool]));
            }
            None if choice.is_private && self.is_foreign => {
                self.notes.add_at(self.source.choice_keys[0], "this provider has no such choice, so it is left out");
            }
            None => {}
        }
        choice.parallel = parallel;
        let mut named = Vec::new();
        for &(namespace, name) in &choice.names {
            let (_, tool) = order.origin.resolve(order.tools, namespace, name);
            let tool = tool.or_else(|| order.tools.declared(namespace, name));
            named.push(tool.ok_or_else(|| unknown(name))?);
        }
        Ok((choice, named))
    }

    fn without_tools(&mut self) -> Offered<'a> {
        if self.target.needs_tools && self.messages.iter().any(|message| message.has_calls()) {
            self.notes.add_at("tools", "this provider wants a tool beside earlier calls, so a placeholder is sent");
            return Offered::Placeholder;
        }
        Offered::None
    }
}

fn unknown(name: &str) -> Refused {
    Refused::Choice(format!(
        "the choice is 'auto', 'required', 'none' or the name of a tool, and no tool is named {}",
        quoted(name)
    ))
}
