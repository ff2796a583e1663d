//! Many texts at once, without the GIL.

use std::num::NonZero;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use toolwire_core::json::Str;
use toolwire_core::plan::Plan;
use toolwire_core::run::accepts_text;

use crate::text;

enum Text<'a> {
    /// Checked for UTF-8 by the thread that takes it.
    Bytes(&'a [u8]),
    Str(Option<Str<'a>>),
}

pub fn check_many(plan: &Plan, texts: &Bound<'_, PyAny>, threads: Option<isize>) -> PyResult<Vec<bool>> {
    let threads = match threads {
        None => std::thread::available_parallelism().map_or(1, NonZero::get),
        Some(count @ 1..) => count.unsigned_abs(),
        Some(_) => return Err(PyValueError::new_err("threads must be at least 1")),
    };
    if text::immutable(texts)?.is_some() {
        return Err(PyTypeError::new_err("expected an iterable of texts, got one text"));
    }
    // One thread does this part, so it touches each text as seldom as it can.
    let mut objects = texts.py().get_type::<PyTuple>().call1((texts,))?.cast_into::<PyTuple>()?;
    let borrowed = loop {
        if let Some(borrowed) = borrow(&objects) {
            break borrowed;
        }
        let copies = objects.iter().map(|object| text::required(&object)).collect::<PyResult<Vec<_>>>()?;
        objects = PyTuple::new(texts.py(), copies)?;
    };
    Ok(texts.py().detach(|| check(plan, &borrowed, threads)))
}

/// `None` unless every object is a `str` or `bytes`.
fn borrow<'a>(objects: &'a Bound<'_, PyTuple>) -> Option<Vec<Text<'a>>> {
    let mut texts = Vec::with_capacity(objects.len());
    for object in objects.as_slice() {
        texts.push(match object.is_instance_of::<PyString>() {
            true => Text::Str(text::read(object).ok()),
            false => Text::Bytes(object.cast::<PyBytes>().ok()?.as_bytes()),
        });
    }
    Some(texts)
}

/// Threads live for one call, so a forked process inherits no pool.
fn check(plan: &Plan, texts: &[Text<'_>], threads: usize) -> Vec<bool> {
    /// As much as a main thread has, which the nesting limits were set for.
    const STACK: usize = 8 << 20;
    let mut verdicts = vec![false; texts.len()];
    let share = (texts.len() / threads.saturating_mul(16)).clamp(1, 1024);
    let work = Mutex::new(texts.chunks(share).zip(verdicts.chunks_mut(share)));
    let next = || work.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || {
        while let Some((texts, verdicts)) = next() {
            for (text, verdict) in texts.iter().zip(verdicts) {
                let text = match *text {
                    Text::Bytes(bytes) => Str::from_utf8(bytes).ok(),
                    Text::Str(text) => text,
                };
                *verdict = text.is_some_and(|text| accepts_text(plan, text));
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(texts.len()).min(256) {
            // Where the system has no thread to spare, the others do its share.
            let _ = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, worker);
        }
        worker();
    });
    verdicts
}
