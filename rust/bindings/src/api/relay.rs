//! `Relay`: a provider's stream or a model's text, as the events of a client's API.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyString};
use pyo3::{PyTraverseError, PyVisit};
use toolwire_core::markup::{self, Options};
use toolwire_core::provider;
use toolwire_core::relay::{self, Client, Form};
use toolwire_core::run::Aborted;
use toolwire_core::turn::{Ending, Growing, Progress, Read, Unreadable, Usage};

use super::table::Table;
use super::text_calls;
use super::turn::{Turn, finished};
use super::turn_stream::{self, or_unreadable};
use crate::convert::{errors, text};
use crate::raw;

/// Turns one stream into another. `tools.relay(to)` makes one.
#[pyclass(module = "toolwire")]
pub struct Relay {
    table: Py<Table>,
    source: Source,
    relay: relay::Relay,
    /// Why the source could not be read to its end.
    failure: Option<Unreadable>,
    /// Once it is closed: the turn, or the exception that a validator of the user's raised.
    outcome: Option<Result<Py<Turn>, Py<PyAny>>>,
}

#[allow(clippy::large_enum_variant, reason = "the relay is on the heap already")]
enum Source {
    Events(provider::Stream),
    Text(markup::Reader),
}

#[pymethods]
impl Relay {
    #[new]
    fn new(
        table: Py<Table>,
        to: &str,
        model: &str,
        format: Option<&str>,
        in_reasoning: bool,
        repair: bool,
    ) -> PyResult<Self> {
        let client = client_named(to)?;
        let (source, conversation) = match format {
            Some(format) => {
                let reader = markup::Reader::new(text_calls::format_named(format)?, Options { in_reasoning, repair });
                (Source::Text(reader), None)
            }
            None if in_reasoning || repair => {
                return Err(PyTypeError::new_err(
                    "in_reasoning and repair are for a model's own text; name its format",
                ));
            }
            None => {
                let conversation = table.get().conversation()?;
                (Source::Events(provider::Stream::new(conversation)), Some(conversation))
            }
        };
        Ok(Self { table, source, relay: relay::Relay::new(client, model, conversation), failure: None, outcome: None })
    }

    /// Takes more of the model's stream, and gives the client's new events, if any.
    ///
    /// Args:
    ///     piece: What `TurnStream.feed` takes or, with a format, more of the text, cut anywhere.
    ///
    /// Raises:
    ///     ProviderError: An event reports an error. After any error, `close` tells the client.
    ///     ValueError: The piece is no JSON or is past a limit, or the relay has failed or closed.
    ///     TypeError: The piece is not of this provider's stream.
    fn feed<'py>(&mut self, piece: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        if !self.is_open() {
            return Err(PyValueError::new_err("the relay takes nothing after an error, or after close()"));
        }
        self.read(piece).map_err(|failure| errors::unreadable(piece.py(), self.fail(failure)))?;
        Ok(self.take_events(piece.py()))
    }

    /// Gives the last events: the stop reason and usage, or an error if there was no end.
    ///
    /// Args:
    ///     finish_reason: The server's, for a model's own text. Without it or a stop token, the
    ///         text counts as cut. A provider's stream has its own reason, and this is not used.
    ///     usage: The server's counts of tokens, in place of the stream's own.
    ///
    /// Raises:
    ///     ValueError: The end of the stream holds an error. A second call tells the client.
    ///     TypeError: None of the stream's events is known. A second call tells the client.
    #[pyo3(signature = (finish_reason=None, *, usage=None))]
    fn close<'py>(
        &mut self,
        py: Python<'py>,
        finish_reason: Option<&str>,
        usage: Option<(u32, u32, u32, u32)>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        if self.outcome.is_some() {
            return Ok(PyBytes::new(py, b""));
        }
        let outcome = self.finish_reading(py, finish_reason);
        if self.failure.is_none() {
            outcome.map_err(|failure| errors::unreadable(py, self.fail(failure)))?;
        }
        if let Some((input, output, cached, reasoning)) = usage {
            let [input, output, cached, reasoning] = [input, output, cached, reasoning].map(u64::from);
            self.source.progress().turn.usage = Some(Usage { input, output, cached, reasoning, cache_written: 0 });
        }
        let table = self.table.get();
        let is_text = matches!(self.source, Source::Text(_));
        self.relay.close(self.source.progress(), &tools(py, table, is_text), self.failure.as_ref());
        let turn = match &mut self.source {
            Source::Events(stream) => finished(py, table, &stream.progress, Some(stream.conversation)),
            Source::Text(reader) => text_calls::finish(py, table, reader, "", finish_reason),
        };
        let turn = turn.and_then(|turn| Py::new(py, turn));
        self.outcome = Some(turn.map_err(|error| error.into_value(py).into_any()));
        Ok(self.take_events(py))
    }

    /// The validated turn, after `close`. Its calls have the ids that the client got.
    #[getter]
    fn turn(&self, py: Python<'_>) -> PyResult<Py<Turn>> {
        match &self.outcome {
            Some(Ok(turn)) => Ok(turn.clone_ref(py)),
            Some(Err(exception)) => Err(PyErr::from_value(exception.bind(py).clone())),
            None => Err(PyValueError::new_err("the relay has no turn before close()")),
        }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        match &self.outcome {
            Some(Ok(turn)) => visit.call(turn)?,
            Some(Err(exception)) => visit.call(exception)?,
            None => {}
        }
        visit.call(&self.table)
    }
}

impl raw::FastMethod for Relay {
    const METHOD: &str = "feed";

    fn general() -> &'static PyOnceLock<Py<PyAny>> {
        static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        &GENERAL
    }

    /// Takes bytes and text.
    #[inline(always)]
    fn call<'py>(this: &Bound<'py, Self>, piece: &Bound<'py, PyAny>) -> Option<Result<Bound<'py, PyAny>, Aborted>> {
        let is_usual = piece.is_exact_instance_of::<PyBytes>() || piece.is_exact_instance_of::<PyString>();
        let mut this = this.try_borrow_mut().ok().filter(|this| is_usual && this.is_open())?;
        Some(match this.read(piece) {
            Ok(()) => Ok(this.take_events(piece.py()).into_any()),
            Err(failure) => Err(turn_stream::raise(this.fail(failure))),
        })
    }
}

impl Relay {
    #[inline]
    fn is_open(&self) -> bool {
        self.outcome.is_none() && self.failure.is_none()
    }

    #[inline(always)]
    fn read(&mut self, piece: &Bound<'_, PyAny>) -> Read<()> {
        let py = piece.py();
        let table = self.table.get();
        match &mut self.source {
            Source::Events(stream) => {
                let tools = tools(py, table, false);
                turn_stream::feed(stream, table, piece, &mut |progress| self.relay.follow(progress, &tools))
            }
            Source::Text(reader) => {
                let piece = or_unreadable(py, text::required(piece))?;
                let bytes = or_unreadable(py, text::bytes(&piece))?;
                reader.feed_bytes(bytes, &text_calls::plans(py, table))?;
                self.relay.follow(&mut reader.progress, &tools(py, table, true));
                Ok(())
            }
        }
    }

    fn finish_reading(&mut self, py: Python<'_>, finish_reason: Option<&str>) -> Read<()> {
        let table = self.table.get();
        match &mut self.source {
            Source::Events(stream) => stream.finish(&|name| table.find(name).is_some()),
            Source::Text(reader) => {
                reader.finish_reason = finish_reason.map(|reason| provider::ending_of_finish_reason(reason.as_bytes()));
                reader.finish("", &text_calls::plans(py, table))?;
                // Neither a finish reason nor a stop token has said that the text is whole.
                if reader.progress.turn.ending == Ending::BARE {
                    reader.progress.break_off();
                }
                Ok(())
            }
        }
    }

    /// Remembers a failure to read, for the client's last event.
    #[cold]
    fn fail(&mut self, failure: Unreadable) -> Unreadable {
        self.source.progress().break_off();
        self.failure.insert(failure).clone()
    }

    #[inline]
    fn take_events<'py>(&mut self, py: Python<'py>) -> Bound<'py, PyBytes> {
        let events = self.relay.events();
        let bytes = PyBytes::new(py, events.as_bytes());
        events.clear();
        bytes
    }
}

impl Source {
    fn progress(&mut self) -> &mut Progress {
        match self {
            Self::Events(stream) => &mut stream.progress,
            Self::Text(reader) => &mut reader.progress,
        }
    }
}

fn client_named(name: &str) -> PyResult<Client> {
    Client::ALL.into_iter().find(|client| client.name() == name).ok_or_else(|| {
        let known = Client::ALL.map(Client::name).join(", ");
        PyValueError::new_err(format!("a relay cannot write the events of '{name}'; choose from {known}"))
    })
}

/// Finds the tool of a call. In a model's own text, free text is always the one string of an object.
#[inline]
fn tools<'t>(py: Python<'t>, table: &'t Table, is_text: bool) -> impl Fn(&Growing) -> Option<relay::Tool<'t>> {
    move |call| {
        let tool = table.find_called(py, call.namespace.as_deref(), &call.name)?;
        let form = match (tool.is_custom, tool.takes_free_text && !is_text) {
            (_, true) => Form::FreeText,
            (true, false) => Form::WrappedText,
            (false, false) => Form::Json,
        };
        Some(relay::Tool {
            name: raw::text_of(tool.name.bind(py))?.as_str(),
            namespace: tool.namespace.as_ref().and_then(|namespace| namespace.to_str(py).ok()),
            plan: &table.engine(py, tool).ok()?.get().compiled.plan,
            form,
            lax: table.lax,
        })
    }
}
