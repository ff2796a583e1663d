//! The pass that writes a result as JSON text.

use std::collections::HashSet;
use std::ops::Range;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString};
use toolwire_core::json;

use super::answer::{Answer, Piece};
use super::forms::{Entries, Fields, Items, Kind, Place, Placed};
use super::limits::{Budget, check_length, refusal};
use super::members::{self, Members};
use super::{Object, scalars};
use crate::raw;

/// What the model reads for `value`. An answer that has media goes through `arrange(value, answer)`.
#[pyfunction]
#[pyo3(signature = (place, arrange, value, /))]
pub fn write_result<'py>(
    place: &Bound<'py, Place>,
    arrange: &Object<'py>,
    value: &Object<'py>,
) -> PyResult<Object<'py>> {
    let answer = answer_for(value, place.get())?;
    if answer.pieces.is_empty() || arrange.is_none() {
        return answer.into_bound_py_any(value.py());
    }
    arrange.call1((value, answer))
}

/// The answer's pieces are the media in `value`, in order.
#[inline]
pub fn answer_for(value: &Object<'_>, place: &Place) -> PyResult<Answer> {
    let mut writer =
        Writer { out: String::with_capacity(120), budget: Budget::default(), media: Vec::new(), media_bytes: 0 };
    if writer.value(value, place)? == Outcome::LeftOut {
        writer.out.push_str("null");
    }
    writer.check_length(0)?;
    let Writer { out, media, .. } = writer;
    // A string goes without its quotes, unless it is blank: providers refuse a blank text block.
    if out.starts_with('"')
        && let Ok(text) = serde_json::from_str::<String>(&out)
        && !is_blank(&text)
    {
        return Ok(Answer::new(text, false, false, media));
    }
    Ok(Answer::new(out, true, false, media))
}

/// As Python's `str.isspace`, which also counts four separators.
fn is_blank(text: &str) -> bool {
    text.chars().all(|character| character.is_whitespace() || ('\x1c'..' ').contains(&character))
}

#[derive(PartialEq, Clone, Copy)]
enum Outcome {
    Written,
    /// Nothing was written, so the container takes back the key and the comma.
    LeftOut,
}

struct Writer {
    out: String,
    budget: Budget,
    media: Vec<Piece>,
    media_bytes: usize,
}

impl Writer {
    #[inline]
    fn check_length(&self, coming: usize) -> PyResult<()> {
        check_length(self.out.len() + self.media_bytes + coming)
    }

    #[inline]
    fn value(&mut self, value: &Object<'_>, place: &Place) -> PyResult<Outcome> {
        if !place.passes(value) {
            return self.by_form(value, place);
        }
        if value.is_exact_instance_of::<PyString>() {
            self.string(value)?;
        } else if let Ok(integer) = value.cast_exact::<PyInt>() {
            scalars::integer(integer, &mut self.out)?;
        } else {
            self.scalar(value)?;
        }
        Ok(Outcome::Written)
    }

    #[inline]
    fn string(&mut self, value: &Object<'_>) -> PyResult<()> {
        match raw::text_of(value) {
            Some(text) => self.text(text.as_str()),
            None => self.text(&scalars::without_surrogates(value)?),
        }
    }

    #[inline]
    fn text(&mut self, text: &str) -> PyResult<()> {
        self.check_length(text.len())?;
        scalars::quoted(text, &mut self.out);
        Ok(())
    }

    #[inline(never)]
    fn scalar(&mut self, value: &Object<'_>) -> PyResult<()> {
        match raw::kind(value) {
            json::Kind::String => self.string(value)?,
            json::Kind::Null => self.out.push_str("null"),
            json::Kind::Boolean => self.out.push_str(if value.is_truthy()? { "true" } else { "false" }),
            _ => match value.cast::<PyInt>() {
                Ok(integer) => scalars::integer(integer, &mut self.out)?,
                Err(_) => scalars::float(value.cast::<PyFloat>()?.value(), &mut self.out),
            },
        }
        Ok(())
    }

    #[inline(never)]
    fn by_form(&mut self, value: &Object<'_>, place: &Place) -> PyResult<Outcome> {
        let py = value.py();
        self.budget.enter()?;
        let form = place.form_of(value)?;
        let mut outcome = Outcome::Written;
        match &form.get().0 {
            Kind::Scalar => self.scalar(value)?,
            Kind::Date => scalars::date(value.cast()?, &mut self.out),
            Kind::Absent => outcome = Outcome::LeftOut,
            Kind::Refused(error, reason) => return Err(PyErr::from_type(error.bind(py).clone(), reason.clone())),
            Kind::Items(items) => self.items(value, items)?,
            Kind::Entries(entries) => self.entries(value, entries)?,
            Kind::Fields(fields) => self.fields(value, fields)?,
            Kind::Converted(converted) => {
                outcome = self.value(&converted.convert.bind(py).call1((value,))?, converted.place.get())?;
            }
            Kind::Placed => {
                let placed = value.cast::<Placed>()?.get();
                outcome = match &placed.place {
                    Some(place) => self.value(placed.value.bind(py), place.get())?,
                    None => Outcome::LeftOut,
                };
            }
            Kind::Attached(describe) => self.attach(describe.bind(py).call1((value,))?.extract()?, py),
        }
        self.budget.leave();
        Ok(outcome)
    }

    #[cold]
    fn attach(&mut self, piece: Piece, py: Python<'_>) {
        if let Piece::Media(_, data, description) = &piece {
            self.media_bytes += data.as_bytes(py).len();
            self.out.push_str(description);
        }
        self.media.push(piece);
    }

    /// Starts a member of the container whose first member would be at `start`. Returns where it starts.
    #[inline]
    fn open_member(&mut self, start: usize) -> PyResult<usize> {
        self.check_length(0)?;
        let member_start = self.out.len();
        if member_start > start {
            self.out.push_str(", ");
        }
        Ok(member_start)
    }

    /// Writes the value of the member that starts at `member_start`.
    #[inline]
    fn close_member(&mut self, member_start: usize, value: &Object<'_>, place: &Place) -> PyResult<Outcome> {
        let outcome = self.value(value, place)?;
        if outcome == Outcome::LeftOut {
            self.out.truncate(member_start);
        }
        Ok(outcome)
    }

    fn items(&mut self, value: &Object<'_>, form: &Items) -> PyResult<()> {
        self.out.push('[');
        let start = self.out.len();
        if let Some(items) = &members::listed(value, &mut self.budget)? {
            for (index, item) in items.iter().enumerate() {
                self.item(start, item, form.place(index))?;
            }
        } else {
            for (index, item) in members::bounded(value)?.enumerate() {
                self.budget.count(1)?;
                self.item(start, &item?, form.place(index))?;
            }
        }
        self.out.push(']');
        Ok(())
    }

    #[inline]
    fn item(&mut self, start: usize, item: &Object<'_>, place: Option<&Place>) -> PyResult<()> {
        if let Some(place) = place {
            let member_start = self.open_member(start)?;
            self.close_member(member_start, item, place)?;
        }
        Ok(())
    }

    fn entries(&mut self, value: &Object<'_>, form: &Entries) -> PyResult<()> {
        self.out.push('{');
        let start = self.out.len();
        let mut written_keys: Members<Range<usize>> = Members::new();
        // The strings that are the keys of a dict differ from each other.
        let mut are_distinct = value.is_exact_instance_of::<PyDict>();
        for (key, member) in &members::pairs(value, &mut self.budget)? {
            let Some(place) = form.place(value, key)? else { continue };
            let member_start = self.open_member(start)?;
            let key_start = self.out.len();
            are_distinct &= self.key(key, form.keys.get())?;
            let key_end = self.out.len();
            self.out.push_str(": ");
            if self.close_member(member_start, member, place.get())? == Outcome::Written {
                written_keys.push(key_start..key_end);
            }
        }
        if !are_distinct && has_repeat(&self.out, &written_keys) {
            return Err(refusal("two keys in the result are written alike, so one of their values would be lost"));
        }
        self.out.push('}');
        Ok(())
    }

    /// True if the key is a string that is written as it is. A key that is no string is its JSON text, in quotes.
    #[inline]
    fn key(&mut self, key: &Object<'_>, place: &Place) -> PyResult<bool> {
        if key.is_exact_instance_of::<PyString>()
            && let Some(text) = raw::text_of(key)
        {
            self.text(text.as_str())?;
            return Ok(true);
        }
        let start = self.out.len();
        self.value(key, place)?;
        if self.out.as_bytes().get(start) != Some(&b'"') {
            let json = self.out.split_off(start);
            self.text(&json)?;
        }
        Ok(false)
    }

    #[inline(never)]
    fn fields(&mut self, value: &Object<'_>, form: &Fields) -> PyResult<()> {
        self.budget.count(form.shown.len())?;
        self.out.push('{');
        let start = self.out.len();
        for field in &form.shown {
            let field = field.get();
            let Some(member) = field.read(value)? else { continue };
            let member_start = self.open_member(start)?;
            self.out.push_str(&field.spelling);
            self.close_member(member_start, &member, field.place.get())?;
        }
        self.out.push('}');
        Ok(())
    }
}

/// Whether two of the `spans` of `text` are equal.
#[cold]
fn has_repeat(text: &str, spans: &[Range<usize>]) -> bool {
    let mut seen = HashSet::with_capacity(spans.len());
    spans.iter().any(|span| !seen.insert(&text[span.clone()]))
}
