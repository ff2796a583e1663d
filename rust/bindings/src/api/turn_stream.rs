//! A streamed response, and the live view of its calls.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyList, PyNone};
use pyo3::{PyTraverseError, PyVisit, intern};
use toolwire_core::provider::{self, Watcher};
use toolwire_core::run::Aborted;
use toolwire_core::turn::{Ending, Growing, Progress, Read, State, Unreadable};

use super::argument_stream::Stream;
use super::table::Table;
use super::turn::{Turn, evidence, finished};
use crate::convert::body::ObjectBody;
use crate::convert::errors::OrAbort;
use crate::convert::growing_string::LiveText;
use crate::convert::{errors, text};
use crate::raw;

/// Puts the events of one response together. `tools.stream()` makes one.
#[pyclass(module = "toolwire")]
pub struct TurnStream {
    table: Py<Table>,
    stream: provider::Stream,
    view: LiveCalls,
    text: LiveText,
    reasoning: LiveText,
}

#[pymethods]
impl TurnStream {
    #[new]
    fn new(table: Py<Table>) -> PyResult<Self> {
        let stream = provider::Stream::new(table.get().conversation()?);
        Ok(Self {
            table,
            stream,
            view: LiveCalls::default(),
            text: LiveText::default(),
            reasoning: LiveText::default(),
        })
    }

    /// Takes more of the stream.
    ///
    /// Args:
    ///     event: An SDK's event, its dict, or the response's bytes, cut anywhere.
    ///
    /// Raises:
    ///     ProviderError: An event reports an error. After any error, no call of the turn may run.
    ///     ValueError: It is no JSON, or is past a limit.
    ///     TypeError: It is another provider's event, or a whole response.
    fn feed(&mut self, event: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = event.py();
        let table = self.table.get();
        let outcome = feed(&mut self.stream, table, event, &mut |_| {}).map_err(|error| errors::unreadable(py, error));
        self.view.update(py, table, &mut self.stream.progress, self.stream.conversation.sends_text).and(outcome)
    }

    /// The text so far.
    #[getter]
    fn text<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.text.show(py, &self.stream.progress.turn.text, self.stream.progress.prose_revision)
    }

    /// The reasoning so far.
    #[getter]
    fn reasoning<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.reasoning.show(py, &self.stream.progress.turn.reasoning, self.stream.progress.prose_revision)
    }

    /// The calls so far. The list is updated in place.
    #[getter]
    fn calls(&mut self, py: Python<'_>) -> PyResult<Py<PyList>> {
        self.view.watch(py, self.table.get(), &mut self.stream.progress, self.stream.conversation.sends_text)
    }

    /// The turn that `tools.read` would give. Without a stop reason, its calls are `truncated`.
    fn finish(&mut self, py: Python<'_>) -> PyResult<Turn> {
        let table = self.table.get();
        self.stream.finish(&|name| table.find(name).is_some()).map_err(|error| errors::unreadable(py, error))?;
        finished(py, table, &self.stream.progress, Some(self.stream.conversation))
    }

    fn __repr__(&self) -> String {
        let turn = &self.stream.progress.turn;
        format!("<TurnStream of {} characters and {} calls>", turn.text.chars().count(), turn.calls.len())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.table)?;
        self.view.traverse(&visit)
    }
}

impl raw::FastMethod for TurnStream {
    const METHOD: &str = "feed";

    fn general() -> &'static PyOnceLock<Py<PyAny>> {
        static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        &GENERAL
    }

    /// Takes bytes, while nobody watches the calls.
    #[inline(always)]
    fn call<'py>(this: &Bound<'py, Self>, event: &Bound<'py, PyAny>) -> Option<Result<Bound<'py, PyAny>, Aborted>> {
        let bytes = event.cast_exact::<PyBytes>().ok()?;
        let mut this = this.try_borrow_mut().ok().filter(|this| this.view.list.is_none())?;
        let Self { table, stream, .. } = &mut *this;
        let outcome = stream.bytes(bytes.as_bytes(), &|name| table.get().find(name).is_some(), &mut |_| {});
        stream.progress.changed.clear();
        Some(outcome.map(|()| PyNone::get(event.py()).to_owned().into_any()).map_err(raise))
    }
}

/// Sets the exception for a fast call.
#[cold]
pub fn raise(error: Unreadable) -> Aborted {
    Python::attach(|py| errors::unreadable(py, error).restore(py));
    Aborted
}

/// Gives `stream` an event or bytes. If that fails for any reason, no call of the turn may run.
#[inline(always)]
pub fn feed(stream: &mut provider::Stream, table: &Table, piece: &Bound<'_, PyAny>, watcher: Watcher<'_>) -> Read<()> {
    match piece.cast_exact::<PyBytes>() {
        Ok(bytes) => stream.bytes(bytes.as_bytes(), &|name| table.find(name).is_some(), watcher),
        Err(_) => feed_other(stream, table, piece, watcher),
    }
}

#[inline(never)]
fn feed_other(
    stream: &mut provider::Stream,
    table: &Table,
    piece: &Bound<'_, PyAny>,
    watcher: Watcher<'_>,
) -> Read<()> {
    let is_tool = |name: &str| table.find(name).is_some();
    let mut take = || match or_unreadable(piece.py(), text::immutable(piece))? {
        Some(text) => stream.bytes(or_unreadable(piece.py(), text::bytes(&text))?, &is_tool, watcher),
        None => {
            stream.event(&mut ObjectBody::new(piece), &is_tool)?;
            watcher(&mut stream.progress);
            Ok(())
        }
    };
    take().inspect_err(|_| stream.progress.break_off())
}

/// Leaves an exception set, for `errors::unreadable` to raise.
#[inline]
pub fn or_unreadable<T>(py: Python<'_>, result: PyResult<T>) -> Read<T> {
    result.or_abort(py).map_err(|_| Unreadable::Aborted)
}

/// The `calls` of a stream. Nothing is spent on them until they are asked for.
#[derive(Default)]
pub struct LiveCalls {
    list: Option<Py<PyList>>,
    /// By position in the turn; `None` for a call that is not shown yet.
    calls: Vec<Option<Py<PartialCall>>>,
    ending: Option<Ending>,
}

impl LiveCalls {
    pub fn watch(
        &mut self,
        py: Python<'_>,
        table: &Table,
        progress: &mut Progress,
        sends_text: bool,
    ) -> PyResult<Py<PyList>> {
        let list = self.list.get_or_insert_with(|| PyList::empty(py).unbind()).clone_ref(py);
        self.update(py, table, progress, sends_text).map(|()| list)
    }

    #[inline]
    pub fn update(&mut self, py: Python<'_>, table: &Table, progress: &mut Progress, sends_text: bool) -> PyResult<()> {
        if self.list.is_none() {
            progress.changed.clear();
            return Ok(());
        }
        self.show_changes(py, table, progress, sends_text)
    }

    fn show_changes(
        &mut self,
        py: Python<'_>,
        table: &Table,
        progress: &mut Progress,
        sends_text: bool,
    ) -> PyResult<()> {
        let mut changed = std::mem::take(&mut progress.changed);
        let turn = &progress.turn;
        let Some(list) = &self.list else { return Ok(()) };
        let stops_calls = turn.ending.stop.is_some() && turn.ending != Ending::COMPLETE;
        if self.ending.replace(turn.ending).is_none_or(|before| before != turn.ending && stops_calls) {
            changed = (0..turn.calls.len()).collect();
        }
        self.calls.resize_with(turn.calls.len(), || None);
        for position in changed.into_iter().filter(|&position| !turn.calls[position].parts.is_left_out()) {
            let call = &turn.calls[position];
            let shown = match &mut self.calls[position] {
                Some(shown) => shown,
                unshown => {
                    let shown = unshown.insert(Py::new(py, PartialCall::default())?);
                    list.bind(py).append(&*shown).map(|()| shown)?
                }
            };
            let mut shown = shown.try_borrow_mut(py)?;
            shown.update(py, table, &call.parts)?;
            if let Some(flaw) = call.parts.flaw.as_ref().filter(|_| !shown.is_refused) {
                shown.error = Some(errors::invalid(py, vec![(**flaw).clone()]).into_value(py).into_any());
                shown.is_refused = true;
            }
            let ending = if stops_calls { turn.ending } else { Ending::BARE };
            if (stops_calls || matches!(call.state, State::Garbled | State::Stopped))
                && let Some(issue) = ending.objection(call.state, || evidence(table, &call.parts, sends_text))
            {
                shown.error = Some(errors::invalid(py, vec![issue]).into_value(py).into_any());
            }
        }
        Ok(())
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.calls.iter().try_for_each(|call| visit.call(call))?;
        visit.call(&self.list)
    }
}

/// A call while it arrives. It is updated in place.
#[pyclass(module = "toolwire")]
#[derive(Default)]
pub struct PartialCall {
    /// The provider's id; None until it has come.
    #[pyo3(get)]
    id: Option<String>,
    /// The tool's name, as it was declared.
    #[pyo3(get)]
    name: String,
    /// Set as soon as the call cannot become valid.
    #[pyo3(get)]
    error: Option<Py<PyAny>>,
    arguments: Option<Stream>,
    /// The revision of the call's text that `arguments` is reading, and how much of it.
    read: (usize, usize),
    /// True once `error` is the call's flaw, which no later text changes.
    is_refused: bool,
}

impl PartialCall {
    fn update(&mut self, py: Python<'_>, table: &Table, call: &Growing) -> PyResult<()> {
        let tool = table.find(&call.name);
        self.id.clone_from(&call.id);
        self.name = tool.map_or_else(|| call.name.clone(), |tool| tool.name.to_string());
        if self.is_refused {
            return Ok(());
        }
        if call.revision != self.read.0 {
            self.arguments = None;
            self.error = None;
            self.read = (call.revision, 0);
        }
        // Until the arguments begin, more of the name may come.
        if call.name.is_empty() || call.arguments.len() == self.read.1 || tool.is_some_and(|tool| tool.takes_free_text)
        {
            return Ok(());
        }
        if self.arguments.is_none() {
            // What laxness will accept is not known before the end.
            let engine = tool.filter(|_| !table.lax).map(|tool| table.engine(py, tool)).transpose()?;
            self.arguments = Some(Stream::new(engine.map(|engine| engine.clone_ref(py))));
            if tool.is_none() {
                self.error = Some(errors::invalid(py, vec![table.unknown(py, &call.name)]).into_value(py).into_any());
            }
        }
        let piece = &call.arguments.as_bytes()[std::mem::replace(&mut self.read.1, call.arguments.len())..];
        if let Some(arguments) = &mut self.arguments
            && let Err(error) = arguments.take(py, piece)
        {
            self.error.get_or_insert_with(|| error.into_value(py).into_any());
        }
        Ok(())
    }
}

#[pymethods]
impl PartialCall {
    /// The arguments so far, for display: neither decoded nor fully validated. None before they begin.
    #[getter]
    fn partial(&self) -> Option<&Py<PyAny>> {
        self.arguments.as_ref()?.partial()
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fields = (&self.id, &self.name, self.partial(), &self.error);
        intern!(py, "PartialCall(id={!r}, name={!r}, partial={!r}, error={!r})").call_method1("format", fields)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.error)?;
        self.arguments.as_ref().map_or(Ok(()), |arguments| arguments.traverse(&visit))
    }
}
