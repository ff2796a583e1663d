//! `Call`: one tool call, with the verdict on its arguments.

use std::ops::Range;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use serde_json::Value;
use toolwire_core::dialect;
use toolwire_core::issue::Issue;
use toolwire_core::json::Str;
use toolwire_core::provider::Conversation;
use toolwire_core::run::{Json, run_text};
use toolwire_core::turn::{self, Ending, Evidence, State, made_id};

use super::id::{Id, Ids};
use super::stored;
use super::wire::Wire;
use crate::api::engine::Engine;
use crate::api::table::{Table, Tool};
use crate::convert::compiled::{Compiled, Outcome};
use crate::convert::data::to_tree;
use crate::convert::documents::{Containers, to_python};
use crate::convert::errors;

pub enum Verdict {
    Valid(Py<PyAny>),
    /// A `ValidationError`.
    Invalid(Py<PyAny>),
    /// An exception that is no complaint about the arguments.
    Failed(Py<PyAny>),
}

impl Verdict {
    #[inline]
    pub fn of(py: Python<'_>, outcome: Outcome<'_>) -> Self {
        outcome.map_or_else(|issues| Self::invalid(py, issues), |arguments| Self::Valid(arguments.unbind()))
    }

    #[cold]
    pub fn invalid(py: Python<'_>, issues: Vec<Issue>) -> Self {
        match PyErr::take(py) {
            Some(exception) => Self::failed(py, exception),
            None => Self::Invalid(errors::invalid(py, issues).into_value(py).into_any()),
        }
    }

    #[cold]
    pub fn failed(py: Python<'_>, exception: PyErr) -> Self {
        Self::Failed(exception.into_value(py).into_any())
    }

    /// A call's `arguments`, `error` and `has_failed`.
    #[inline]
    pub(super) fn into_fields(self, py: Python<'_>) -> (Py<PyAny>, Py<PyAny>, bool) {
        match self {
            Self::Valid(arguments) => (arguments, py.None(), false),
            Self::Invalid(error) => (py.None(), error, false),
            Self::Failed(exception) => (py.None(), exception, true),
        }
    }
}

/// Validates the text that a provider sent as arguments.
#[inline(always)]
pub fn validate_text(py: Python<'_>, contract: &Compiled, text: Str<'_>, lax: bool) -> Verdict {
    if !text.as_str().starts_with('{') {
        return validate_unusual_text(py, contract, text, lax);
    }
    Verdict::of(py, contract.read_span(py, text, 0..text.as_str().len(), lax))
}

#[cold]
fn validate_unusual_text(py: Python<'_>, contract: &Compiled, text: Str<'_>, lax: bool) -> Verdict {
    let text = if turn::is_no_arguments(text.as_str()) { Str::new("{}") } else { text };
    Verdict::of(py, contract.read_text(py, text, lax))
}

/// What the response says of a call, whatever its arguments are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Whole,
    /// The response was stopped. The arguments can still be shown.
    Stopped,
    /// The arguments were cut off, or are in pieces that do not fit together.
    Incomplete,
}

impl Standing {
    fn under(objection: Option<&Issue>) -> Self {
        match objection {
            None => Self::Whole,
            Some(issue) if issue.code == turn::STOPPED_CODE => Self::Stopped,
            Some(_) => Self::Incomplete,
        }
    }
}

/// One tool call. It has `arguments` if it may run, and else `error`.
///
/// A call that is made by hand is not validated, and its `arguments` are a copy of `data`.
///
/// Args:
///     name: The tool's name, as it was declared.
///     data: The arguments as plain JSON, in the declared form.
///     id: Its id. By default, one is made.
///
/// Raises:
///     TypeError: `data` is not JSON data.
#[pyclass(frozen, module = "toolwire")]
pub struct Call {
    pub(super) id: Id,
    /// The tool's name, as it was declared.
    #[pyo3(get)]
    pub name: Py<PyString>,
    /// The namespace or toolset that the name belongs to; mostly None.
    #[pyo3(get)]
    pub namespace: Option<Py<PyString>>,
    /// The name as the model called it. That of an unknown tool is made fit for a history.
    pub wire_name: Py<PyString>,
    pub(super) wire_namespace: Option<Box<str>>,
    /// True if it has a namespace, and its name alone finds the same tool.
    pub(super) has_unique_name: bool,
    /// What the call's result must repeat, as JSON.
    pub(super) echo: Option<Box<str>>,
    pub takes_free_text: bool,
    /// True for an item of one of Responses' built-in tools, which has forms of its own.
    pub is_built_in: bool,
    /// The API that sent it; `None` for a model's own text, and a call made by hand.
    pub(super) api: Option<&'static Conversation>,
    pub(super) span: Option<Range<usize>>,
    pub(super) standing: Standing,
    // These two are plain objects, which the interpreter reads without a call.
    /// The DTO; None if there is an `error`.
    #[pyo3(get)]
    pub(super) arguments: Py<PyAny>,
    /// Why the call must not run, written for the model to retry from.
    #[pyo3(get)]
    pub(super) error: Py<PyAny>,
    /// Whether `error` is an exception of the user's own code, which the model must not read.
    #[pyo3(get, name = "_has_failed")]
    pub(super) has_failed: bool,
    pub(super) wire: Wire,
    /// `None` for an unknown tool, and where `wire` has the declared form.
    #[pyo3(get, name = "_validator")]
    pub engine: Option<Py<Engine>>,
    pub(super) lax: bool,
}

/// A call as a reader found it.
pub struct Candidate<'a> {
    pub id: Id,
    /// The tool, or the name that no tool has.
    pub tool: Result<&'a Tool, String>,
    pub namespace: Option<String>,
    pub echo: Option<String>,
    pub api: Option<&'static Conversation>,
    pub span: Option<Range<usize>>,
    /// Why it must not run, whatever its arguments are.
    pub objection: Option<Issue>,
    pub wire: Wire,
}

impl Call {
    /// `validate` is asked only if the call may run.
    #[inline]
    pub fn new(
        py: Python<'_>,
        table: &Table,
        candidate: Candidate<'_>,
        validate: impl FnOnce(&Compiled) -> PyResult<Verdict>,
    ) -> PyResult<Self> {
        let tool = match candidate.tool {
            Ok(tool) => tool,
            Err(_) => return Ok(Self::of_unknown_tool(py, table, candidate)),
        };
        let Candidate { id, namespace, echo, api, span, objection, mut wire, .. } = candidate;
        let engine = table.engine(py, tool);
        let own_engine = engine.as_ref().ok().map(|engine| engine.clone_ref(py));
        let mut standing = Standing::under(objection.as_ref());
        let verdict = match (objection, engine) {
            (Some(issue), _) => Verdict::invalid(py, vec![issue]),
            _ if tool.takes_free_text && api.is_some() => Verdict::Valid(wire.sent(py).unbind()),
            (None, Ok(engine)) => validate(&engine.get().compiled)?,
            (None, Err(exception)) => Verdict::failed(py, exception),
        };
        // In a model's own text, free text comes as the one string of an object, which validation has taken out.
        if tool.takes_free_text && api.is_none() {
            match &verdict {
                Verdict::Valid(text) => wire = Wire::Object(text.clone_ref(py)),
                Verdict::Invalid(_) | Verdict::Failed(_) => standing = Standing::Incomplete,
            }
        }
        let (arguments, error, has_failed) = verdict.into_fields(py);
        Ok(Self {
            id,
            name: tool.name.clone_ref(py),
            namespace: tool.namespace.as_ref().map(|namespace| namespace.clone_ref(py)),
            wire_name: tool.wire_name.clone_ref(py),
            wire_namespace: namespace.map(Into::into),
            has_unique_name: tool.namespace.is_some()
                && table.find(tool.name.to_str(py)?).is_some_and(|found| std::ptr::eq(found, tool)),
            echo: echo.map(Into::into),
            takes_free_text: tool.takes_free_text,
            is_built_in: false,
            api,
            span,
            standing,
            arguments,
            error,
            has_failed,
            wire,
            engine: own_engine,
            lax: table.lax,
        })
    }

    #[cold]
    fn of_unknown_tool(py: Python<'_>, table: &Table, candidate: Candidate<'_>) -> Self {
        let Candidate { id, tool, namespace, echo, api, span, objection, wire } = candidate;
        let name = tool.err().unwrap_or_default();
        let standing = Standing::under(objection.as_ref());
        let issue = objection.unwrap_or_else(|| match &namespace {
            // A tool of that name outside the namespace is another tool, and no suggestion.
            Some(namespace) => turn::unknown_tool(&format!("{namespace}.{name}"), std::iter::empty()),
            None => table.unknown(py, &name),
        });
        let (arguments, error, has_failed) = Verdict::invalid(py, vec![issue]).into_fields(py);
        Self {
            id,
            name: PyString::new(py, &name).unbind(),
            namespace: namespace.as_ref().map(|namespace| PyString::new(py, namespace).unbind()),
            wire_name: PyString::new(py, &turn::sendable_name(&name)).unbind(),
            wire_namespace: namespace.map(Into::into),
            has_unique_name: false,
            echo: echo.map(Into::into),
            takes_free_text: false,
            is_built_in: false,
            api,
            span,
            standing,
            arguments,
            error,
            has_failed,
            wire,
            engine: None,
            lax: false,
        }
    }

    /// A valid call that no tool has judged.
    pub(super) fn of_data(name: Bound<'_, PyString>, data: &Value, id: Id) -> PyResult<Self> {
        let py = name.py();
        Ok(Self {
            id,
            name: name.clone().unbind(),
            namespace: None,
            wire_name: name.unbind(),
            wire_namespace: None,
            has_unique_name: false,
            echo: None,
            takes_free_text: false,
            is_built_in: false,
            api: None,
            span: None,
            standing: Standing::Whole,
            arguments: to_python(py, data, Containers::Plain)?.unbind(),
            error: py.None(),
            has_failed: false,
            wire: Wire::Text(data.to_string()),
            engine: None,
            lax: false,
        })
    }

    /// The call as the next one of a turn that is made by hand: itself, unless its id repeats or `ending` stops it.
    pub(super) fn placed<'py>(
        call: &Bound<'py, Self>,
        ids: &mut Ids<'_>,
        ending: Ending,
        state: State,
    ) -> PyResult<Bound<'py, Self>> {
        let py = call.py();
        let own = call.get();
        let objection = ending.objection(state, || Evidence::Data).filter(|_| own.standing == Standing::Whole);
        let id = match ids.next(py, Some(own.id(py)?.clone_ref(py)))? {
            Id::Given(_) if objection.is_none() => return Ok(call.clone()),
            Id::Given(_) => own.id.clone_ref(py),
            Id::Made(mut made) => {
                made.repeated = None;
                Id::Made(made)
            }
        };
        let mut placed = own.with_id(py, id);
        if let Some(issue) = objection {
            placed.hold_back(py, issue);
        }
        Bound::new(py, placed)
    }

    fn with_id(&self, py: Python<'_>, id: Id) -> Self {
        Self {
            id,
            name: self.name.clone_ref(py),
            namespace: self.namespace.as_ref().map(|namespace| namespace.clone_ref(py)),
            wire_name: self.wire_name.clone_ref(py),
            wire_namespace: self.wire_namespace.clone(),
            echo: self.echo.clone(),
            span: self.span.clone(),
            arguments: self.arguments.clone_ref(py),
            error: self.error.clone_ref(py),
            wire: self.wire.clone_ref(py),
            engine: self.engine.as_ref().map(|engine| engine.clone_ref(py)),
            ..*self
        }
    }

    /// Raises the exception that a validator of the user's raised by mistake, as `assert_dto` would.
    #[inline]
    pub fn raise_failure(&self, py: Python<'_>) -> PyResult<()> {
        if self.has_failed {
            return Err(PyErr::from_value(self.error.bind(py).clone()));
        }
        Ok(())
    }

    pub(super) fn error<'py>(&self, py: Python<'py>) -> Option<&Bound<'py, PyAny>> {
        Some(self.error.bind(py)).filter(|error| !error.is_none())
    }

    /// Keeps it from running, whatever its arguments are.
    pub(super) fn hold_back(&mut self, py: Python<'_>, objection: Issue) {
        self.standing = Standing::under(Some(&objection));
        (self.arguments, self.error, self.has_failed) = Verdict::invalid(py, vec![objection]).into_fields(py);
    }

    #[inline]
    pub fn is_from(&self, conversation: &Conversation) -> bool {
        self.api.is_some_and(|api| std::ptr::eq(api, conversation) || api.turns.api == conversation.turns.api)
    }

    /// The id that the call and its result have in a conversation with this API.
    #[inline]
    pub fn wire_id(&self, py: Python<'_>, conversation: &Conversation) -> PyResult<Option<&Py<PyString>>> {
        let given = self.id.given();
        if self.is_from(conversation) && (given.is_some() || !conversation.turns.needs_ids) {
            return Ok(given);
        }
        self.id(py).map(Some)
    }

    /// Its id, if this API has sent it and its result needs nothing else of it.
    #[inline]
    pub fn usual_id(&self, conversation: &Conversation) -> Option<&Py<PyString>> {
        let is_usual = self.is_from(conversation) && self.echo.is_none() && !self.takes_free_text && !self.is_built_in;
        self.id.given().filter(|_| is_usual)
    }

    /// What its result must repeat for this API. Chat's old `function_call` has no id, and is answered as a tool call.
    #[inline]
    pub fn echo_for(&self, conversation: &Conversation) -> Option<&str> {
        self.echo.as_deref().filter(|_| self.is_from(conversation) && self.id.given().is_some())
    }

    /// The arguments in the declared form; `None` if they are unreadable or cut off.
    pub fn declared(&self, py: Python<'_>) -> PyResult<Option<Value>> {
        if self.standing == Standing::Incomplete {
            return Ok(None);
        }
        if self.takes_free_text {
            return Ok(to_tree(&self.wire.sent(py)).ok());
        }
        let Some(tree) = self.wire.tree(py)? else { return Ok(None) };
        let Some(engine) = &self.engine else { return Ok(Some(tree)) };
        let plan = &engine.get().compiled.plan;
        if self.lax {
            let text = tree.to_string();
            if let Ok(coerced) = run_text(plan, Str::new(&text), 0..text.len(), true, &mut Json(plan)) {
                return Ok(Some(coerced));
            }
        }
        Ok(Some(dialect::decode(plan, tree)))
    }

    /// The item that asked for it, if it is a built-in tool's call to this API's client.
    pub fn built_in_item(&self, py: Python<'_>, conversation: &Conversation) -> PyResult<Option<Value>> {
        if self.is_built_in && self.is_from(conversation) { self.wire.tree(py) } else { Ok(None) }
    }

    fn compared<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let error = self.error(py).map(|error| error.getattr("args")).transpose()?;
        (&self.name, &self.namespace, &self.arguments, error).into_pyobject(py)
    }
}

#[pymethods]
impl Call {
    #[new]
    // The stub has the signature. Tools that compare releases would take its required parameters for a break.
    #[pyo3(signature = (name, data, id=None), text_signature = None)]
    fn by_hand(name: Bound<'_, PyString>, data: &Bound<'_, PyAny>, id: Option<Py<PyString>>) -> PyResult<Self> {
        let py = name.py();
        let tree = to_tree(data).map_err(|issues| {
            let said: Vec<_> = issues.iter().map(Issue::to_string).collect();
            PyTypeError::new_err(format!("the data of a call must be plain JSON: {}", said.join("; ")))
        })?;
        Self::of_data(name, &tree, Ids::new("", 1).next(py, id)?)
    }

    /// Distinct within its turn, and the same at each reading.
    ///
    /// It is the provider's own id where that is usable, and else nine letters and digits.
    #[getter]
    pub fn id(&self, py: Python<'_>) -> PyResult<&Py<PyString>> {
        let made = match &self.id {
            Id::Given(given) => return Ok(given),
            Id::Made(made) => made,
        };
        if let Some(text) = made.text.get() {
            return Ok(text);
        }
        let mut arguments = self.declared(py)?.unwrap_or_default();
        // Protocol buffers do not keep the order of keys.
        arguments.sort_all_objects();
        let text = made_id(made.position, &[&made.seed, self.name.to_str(py)?, &arguments.to_string()]);
        let text = PyString::new(py, &text).unbind();
        Ok(made.text.get_or_init(|| text))
    }

    /// The arguments as plain JSON in the declared form, valid or not.
    ///
    /// None if they are unreadable or cut off.
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.declared(py)?.map(|tree| to_python(py, &tree, Containers::Plain)).transpose()
    }

    /// Where it starts and ends in a model's own text; None for any other call.
    #[getter]
    pub(super) fn span(&self) -> Option<(usize, usize)> {
        self.span.as_ref().map(|span| (span.start, span.end))
    }

    /// The arguments in the provider's form: JSON text, or data.
    #[getter]
    fn _sent<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let sent = self.wire.sent(py);
        match to_tree(&sent) {
            // A copy, which a handler can change without changing the response.
            Ok(data @ Value::Object(_)) => to_python(py, &data, Containers::Plain),
            _ => Ok(sent),
        }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        stored::reduce_call(py, self)
    }

    #[staticmethod]
    fn _restore(py: Python<'_>, state: stored::StoredCall) -> PyResult<Self> {
        stored::restore_call(py, state)
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        // A relay makes its ids before it knows the arguments, so they differ from those of another reading.
        let are_both_made = matches!((&self.id, &other.id), (Id::Made(_), Id::Made(_)));
        let has_same_id = are_both_made || self.id(py)?.to_str(py)? == other.id(py)?.to_str(py)?;
        Ok(has_same_id && self.compared(py)?.eq(other.compared(py)?)?)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        // Calls can be equal with different ids of the kind that is made.
        let id = self.id(py)?;
        let may_be_made = id.to_str(py)?.len() == turn::MADE_ID_LENGTH;
        if may_be_made { self.name.bind(py).hash() } else { id.bind(py).hash() }
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (key, value) = match self.error(py) {
            None => ("arguments", self.arguments.bind(py).clone()),
            Some(error) => ("error", error.str()?.into_any()),
        };
        let form = intern!(py, "Call(id={!r}, name={!r}, {}={!r})");
        form.call_method1("format", (self.id(py)?, &self.name, key, value))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.arguments)?;
        visit.call(&self.error)?;
        visit.call(self.wire.object())?;
        visit.call(&self.engine)
    }
}
