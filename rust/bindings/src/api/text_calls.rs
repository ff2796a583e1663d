//! Calls in a model's own text, whole or streamed.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::markup::{FORMATS, Format, Options, Reader};
use toolwire_core::plan::Plan;
use toolwire_core::provider::ending_of_finish_reason;

use super::table::Table;
use super::turn::{Turn, finished};
use super::turn_stream::LiveCalls;
use crate::convert::compiled::UNCONSTRAINED;
use crate::convert::growing_string::LiveText;
use crate::convert::{errors, text};

#[inline]
pub(super) fn format_named(name: &str) -> PyResult<&'static Format> {
    Format::named(name).ok_or_else(|| {
        let known: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
        PyValueError::new_err(format!("unknown format '{name}'; choose from {}", known.join(", ")))
    })
}

/// A tool that cannot be compiled still has its name. The failure is raised when its call is validated.
#[inline]
pub(super) fn plans<'t>(py: Python<'t>, table: &'t Table) -> impl Fn(&str) -> Option<&'t Plan> {
    move |name| {
        Some(table.engine(py, table.find(name)?).map_or(&UNCONSTRAINED.plan, |engine| &engine.get().compiled.plan))
    }
}

/// Gives the reader its `last` piece, and validates the calls.
#[inline]
pub(super) fn finish(
    py: Python<'_>,
    table: &Table,
    reader: &mut Reader,
    last: &str,
    finish_reason: Option<&str>,
) -> PyResult<Turn> {
    reader.finish_reason = finish_reason.map(|reason| ending_of_finish_reason(reason.as_bytes()));
    reader.finish(last, &plans(py, table)).map_err(|error| errors::unreadable(py, error))?;
    let mut turn = finished(py, table, &reader.progress, None)?;
    turn.repairs.extend(reader.repairs.iter().map(|&repair| repair.into()));
    Ok(turn)
}

#[pyfunction]
#[pyo3(signature = (table, text, format, in_reasoning, repair, finish_reason, /))]
pub fn read_text(
    table: &Bound<'_, Table>,
    text: &Bound<'_, PyAny>,
    format: &str,
    in_reasoning: bool,
    repair: bool,
    finish_reason: Option<&str>,
) -> PyResult<Turn> {
    let py = table.py();
    let table = table.get();
    let mut reader = Reader::new(format_named(format)?, Options { in_reasoning, repair });
    if let Ok(string) = text.cast::<PyString>() {
        let text = string.to_str()?;
        // In ASCII, bytes are characters, and quicker to count.
        reader.counts_bytes = string.len()? == text.len();
        return finish(py, table, &mut reader, text, finish_reason);
    }
    reader.counts_bytes = true;
    let fed = reader.feed_bytes(text::bytes(&text::required(text)?)?, &plans(py, table));
    fed.map_err(|error| errors::unreadable(py, error))?;
    finish(py, table, &mut reader, "", finish_reason)
}

/// Reads one completion as it arrives. `tools.stream_text(format)` makes one.
#[pyclass(module = "toolwire")]
pub struct TextStream {
    table: Py<Table>,
    reader: Reader,
    view: LiveCalls,
    text: LiveText,
    reasoning: LiveText,
}

#[pymethods]
impl TextStream {
    #[new]
    fn new(table: Py<Table>, format: &str, in_reasoning: bool, repair: bool) -> PyResult<Self> {
        let reader = Reader::new(format_named(format)?, Options { in_reasoning, repair });
        Ok(Self {
            table,
            reader,
            view: LiveCalls::default(),
            text: LiveText::default(),
            reasoning: LiveText::default(),
        })
    }

    /// Takes more of the text, cut anywhere. Invalid UTF-8 is a `ValueError`, and then no call may run.
    fn feed(&mut self, piece: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = piece.py();
        let table = self.table.get();
        let piece = text::required(piece)?;
        if self.reader.is_fresh() {
            self.reader.counts_bytes = !piece.is_instance_of::<PyString>();
        }
        // A piece that is lost would leave a call with a hole in it.
        let bytes = text::bytes(&piece).inspect_err(|_| self.reader.progress.break_off())?;
        let outcome = self.reader.feed_bytes(bytes, &plans(py, table)).map_err(|error| errors::unreadable(py, error));
        self.view.update(py, table, &mut self.reader.progress, true).and(outcome)
    }

    /// The text so far, without what may be the start of a marker.
    #[getter]
    fn text<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.text.show(py, &self.reader.progress.turn.text, self.reader.progress.prose_revision)
    }

    /// The reasoning so far, without what may be the start of a marker.
    #[getter]
    fn reasoning<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.reasoning.show(py, &self.reader.progress.turn.reasoning, self.reader.progress.prose_revision)
    }

    /// The calls so far. The list is updated in place.
    #[getter]
    fn calls(&mut self, py: Python<'_>) -> PyResult<Py<PyList>> {
        self.view.watch(py, self.table.get(), &mut self.reader.progress, true)
    }

    /// The turn that `tools.read_text` would give for all the pieces.
    ///
    /// Args:
    ///     finish_reason: The server's reason, such as "stop" or "length". It tells a whole turn from a cut one.
    #[pyo3(signature = (finish_reason=None))]
    fn finish(&mut self, py: Python<'_>, finish_reason: Option<&str>) -> PyResult<Turn> {
        let table = self.table.get();
        let turn = finish(py, table, &mut self.reader, "", finish_reason);
        self.view.update(py, table, &mut self.reader.progress, true).and(turn)
    }

    fn __repr__(&self) -> String {
        let turn = &self.reader.progress.turn;
        format!("<TextStream of {} characters and {} calls>", turn.text.chars().count(), turn.calls.len())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.table)?;
        self.view.traverse(&visit)
    }
}
