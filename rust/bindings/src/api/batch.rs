//! Many texts at once: on all cores and without the GIL, unless Python code has a say in the verdict.

use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError, mpsc};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use toolwire_core::json::Str;
use toolwire_core::plan::Plan;
use toolwire_core::run::accepts_text;

use crate::convert::compiled::Compiled;
use crate::convert::text;

#[derive(Clone, Copy)]
enum Text<'a> {
    /// Checked for UTF-8 by the thread that takes it.
    Bytes(&'a [u8]),
    Str(Option<Str<'a>>),
}

impl<'a> Text<'a> {
    fn borrow(object: &'a Bound<'_, PyAny>) -> Option<Self> {
        Some(match object.is_instance_of::<PyString>() {
            true => Self::Str(text::read(object).ok()),
            false => Self::Bytes(object.cast::<PyBytes>().ok()?.as_bytes()),
        })
    }

    fn is_valid(self, plan: &Plan) -> bool {
        let text = match self {
            Self::Bytes(bytes) => Str::from_utf8(bytes).ok(),
            Self::Str(text) => text,
        };
        text.is_some_and(|text| accepts_text(plan, text))
    }
}

/// The verdict of `validate_json` on each text.
pub fn check_many(compiled: &Compiled, texts: &Bound<'_, PyAny>, threads: Option<isize>) -> PyResult<Vec<bool>> {
    let threads = match threads {
        None => std::thread::available_parallelism().map_or(1, NonZero::get),
        Some(count @ 1..) => count.unsigned_abs(),
        Some(_) => return Err(PyValueError::new_err("threads must be at least 1")),
    };
    if text::immutable(texts)?.is_some() {
        return Err(PyTypeError::new_err("expected an iterable of texts, got one text"));
    }
    let plan = &compiled.plan;
    if plan.calls_host {
        return texts.try_iter()?.map(|text| builds(compiled, &text?)).collect();
    }
    let mut objects = texts.py().get_type::<PyTuple>().call1((texts,))?.cast_into::<PyTuple>()?;
    loop {
        if let Some(verdicts) = check(plan, &objects, threads) {
            return Ok(verdicts);
        }
        let copies = objects.iter().map(|object| text::required(&object)).collect::<PyResult<Vec<_>>>()?;
        objects = PyTuple::new(texts.py(), copies)?;
    }
}

/// Whether a DTO comes of the text. An exception that is no complaint about it goes on to the caller.
fn builds(compiled: &Compiled, object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = object.py();
    py.check_signals()?;
    let object = text::required(object)?;
    let is_valid = text::read(&object).is_ok_and(|text| compiled.read_text(py, text, false).is_ok());
    PyErr::take(py).map_or(Ok(is_valid), Err)
}

/// `None` unless every object is a `str` or `bytes`. Threads live for one call, so a forked process inherits no pool.
fn check(plan: &Plan, objects: &Bound<'_, PyTuple>, threads: usize) -> Option<Vec<bool>> {
    /// As much as a main thread has, which the nesting limits were set for.
    const STACK: usize = 8 << 20;
    let (mut texts, mut verdicts) = (vec![Text::Str(None); objects.len()], vec![false; objects.len()]);
    let share = (objects.len() / threads.saturating_mul(16)).clamp(1, 1024);
    let mut shares = objects.as_slice().chunks(share).zip(texts.chunks_mut(share).zip(verdicts.chunks_mut(share)));
    let (sender, receiver) = mpsc::channel::<(&[Text<'_>], &mut [bool])>();
    let receiver = Mutex::new(receiver);
    let next = || receiver.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    let worker = || {
        while let Some((texts, verdicts)) = next() {
            texts.iter().zip(verdicts).for_each(|(text, verdict)| *verdict = text.is_valid(plan));
        }
    };
    let is_complete = std::thread::scope(|scope| {
        // Where the system has no thread to spare, the others do its share.
        let helpers: Vec<_> = (1..threads.min(objects.len()).min(256))
            .filter_map(|_| std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, worker).ok())
            .collect();
        // Only this thread may look into objects, so the others start on each share as soon as it is ready.
        let is_complete = shares.all(|(objects, (texts, verdicts))| {
            let mut slots = objects.iter().zip(&mut *texts);
            slots.all(|(object, slot)| Text::borrow(object).map(|text| *slot = text).is_some())
                && sender.send((texts, verdicts)).is_ok()
        });
        drop(sender);
        objects.py().detach(|| {
            worker();
            helpers.into_iter().for_each(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        });
        is_complete
    });
    drop(receiver);
    is_complete.then_some(verdicts)
}
