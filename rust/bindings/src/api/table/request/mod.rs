//! `tools.request`: a conversation as the keys of a provider's request.

mod nodes;

use std::cell::RefCell;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use toolwire_core::conversation::{self, Offered, Order, Origin, Refused, Tool, Tools};
use toolwire_core::dialect::Note;
use toolwire_core::provider::{Conversation, Provider};

use crate::api::providers;
use crate::api::table::{self, Table};
use crate::convert::documents::{Containers, Maker};

/// Whose form a conversation has.
#[derive(FromPyObject)]
pub enum Source<'py> {
    Tools(Bound<'py, Table>),
    Provider(String),
}

/// A request that still lacks its tools.
#[derive(IntoPyObject)]
pub struct Drafted<'py>(
    /// The system prompt, the messages and the tool choice.
    Bound<'py, PyAny>,
    /// The path and the message of each note.
    Vec<(Bound<'py, PyTuple>, String)>,
    /// The key around `tools`, if there is one.
    Option<&'static str>,
    /// The wire names of the only tools to send; `None` for all.
    Option<Vec<String>>,
    /// True if a placeholder must be sent in place of no tools.
    bool,
);

/// `has_tools` is false if the list of tools is empty. A table does not know of all built-in tools.
pub fn request<'py>(
    table: &Bound<'py, Table>,
    has_tools: bool,
    given: &Bound<'py, PyAny>,
    source: Option<Source<'py>>,
    choice: Option<&str>,
    parallel: Option<bool>,
) -> PyResult<Drafted<'py>> {
    let py = table.py();
    let failure = RefCell::new(None);
    let tools = TableTools { py, table: table.get(), has_tools, failure: &failure };
    let earlier;
    let (origin, provider) = match &source {
        None => (Origin::Own, tools.provider()),
        Some(Source::Provider(name)) => {
            let provider = providers::named(py, name)?;
            (Origin::Provider(provider), provider)
        }
        Some(Source::Tools(table)) => {
            earlier = TableTools { table: table.get(), ..tools };
            (Origin::Tools(&earlier), earlier.provider())
        }
    };
    let (source, target) = (conversation_of(provider)?, conversation_of(tools.provider())?);

    let held = nodes::Held::new();
    let mut reader = nodes::Reader::new(&held);
    let tree = reader.conversation(given, |key| source.requests.reads(key)).map_err(|error| error.into_error())?;
    let order = Order { conversation: &tree, source, target, origin, tools: &tools, choice, parallel };
    let made = conversation::request(&order);
    if let Some(error) = failure.take() {
        return Err(error);
    }
    let mut made = made.map_err(|refused| error_for(refused, provider))?;
    if reader.has_mended_text {
        made.notes.push(Note { path: Vec::new(), message: "each lone surrogate is sent as U+FFFD".into() });
    }

    let maker = Maker { py, containers: Containers::Plain, binary_keys: target.requests.binary_keys };
    let notes = made.notes.into_iter().map(|note| Ok((PyTuple::new(py, note.path)?, note.message.into_owned())));
    let only = match &made.offered {
        Offered::All => None,
        Offered::Only(names) => Some(names.iter().map(ToString::to_string).collect()),
        Offered::None | Offered::Placeholder => Some(Vec::new()),
    };
    let needs_placeholder = made.offered == Offered::Placeholder;
    let holder = target.requests.tools_holder;
    Ok(Drafted(maker.sent(&made.keys)?, notes.collect::<PyResult<_>>()?, holder, only, needs_placeholder))
}

fn conversation_of(provider: &'static Provider) -> PyResult<&'static Conversation> {
    // Realtime shares the items of Responses, but its server keeps the conversation.
    let has_requests = provider.name != "openai-realtime";
    let error = || PyValueError::new_err(format!("'{}' has no requests that hold a conversation", provider.name));
    provider.conversation.filter(|_| has_requests).ok_or_else(error)
}

fn error_for(refused: Refused, source: &Provider) -> PyErr {
    match refused {
        Refused::Choice(message) => PyValueError::new_err(message),
        Refused::Form { path, expected, got } => {
            let place = nodes::path_of(&path);
            let hint = format!("It was read in the form of '{}'; `source` names another", source.name);
            PyTypeError::new_err(format!("{place}: expected {expected}, got {got}. {hint}."))
        }
    }
}

/// A table as the core sees it. A tool that fails to compile counts as unknown, and leaves its error in `failure`.
#[derive(Clone, Copy)]
struct TableTools<'a, 'py> {
    py: Python<'py>,
    table: &'a Table,
    has_tools: bool,
    failure: &'a RefCell<Option<PyErr>>,
}

impl TableTools<'_, '_> {
    fn view<'t>(&'t self, tool: &'t table::Tool) -> Option<Tool<'t>> {
        let py = self.py;
        let view = || {
            let engine = self.table.engine(py, tool)?.get();
            Ok(Tool {
                name: tool.name.to_str(py)?,
                namespace: tool.namespace.as_ref().map(|namespace| namespace.to_str(py)).transpose()?,
                wire_name: tool.wire_name.to_str(py)?,
                is_custom: tool.is_custom,
                takes_free_text: tool.takes_free_text,
                compiled: engine.definition().ok().map(|definition| (&engine.compiled.plan, definition)),
            })
        };
        view().map_err(|error| self.failure.replace(Some(error))).ok()
    }
}

impl Tools for TableTools<'_, '_> {
    fn provider(&self) -> &'static Provider {
        self.table.provider
    }

    fn is_empty(&self) -> bool {
        !self.has_tools
    }

    fn called(&self, namespace: Option<&str>, wire_name: &str) -> Option<Tool<'_>> {
        match namespace {
            Some(_) => self.declared(namespace, wire_name),
            None => self.view(self.table.find(wire_name)?),
        }
    }

    fn declared(&self, namespace: Option<&str>, name: &str) -> Option<Tool<'_>> {
        self.view(self.table.find_declared(self.py, namespace, name)?)
    }
}
