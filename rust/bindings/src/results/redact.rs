//! The pass that gives Python code a result without its hidden parts.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::forms::{Converted, Entries, Fields, Items, Kind, Loss, Place, Placed};
use super::limits::{Budget, check_length, refusal};
use super::members::{self, Members};
use super::{Object, writer};

/// `value` itself if nothing in it is hidden. Otherwise a copy, with dicts and lists where something was dropped.
#[pyfunction]
#[pyo3(signature = (place, value, /))]
pub fn redact_result<'py>(place: &Bound<'py, Place>, value: Object<'py>) -> PyResult<Object<'py>> {
    Ok(match Redaction::new(false).value(&value, place.get())? {
        Outcome::Whole | Outcome::Absent => value,
        Outcome::Copied(copy) => copy,
        Outcome::Hidden => value.py().None().into_bound(value.py()),
    })
}

/// Whether the text of `value` leaves out something hidden, or media. An iterator may: looking would use it up.
#[pyfunction]
#[pyo3(signature = (place, value, /))]
pub fn withholds(place: &Bound<'_, Place>, value: &Object<'_>) -> PyResult<bool> {
    Ok(!Redaction::new(true).value(value, place.get())?.is_whole())
}

enum Outcome<'py> {
    Whole,
    /// A sentinel, which a copy of its container leaves out.
    Absent,
    Copied(Object<'py>),
    Hidden,
}

impl Outcome<'_> {
    fn is_whole(&self) -> bool {
        matches!(self, Self::Whole | Self::Absent)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Copying {
    IfNeeded,
    /// The value is what a conversion has left of another, so the outcome must not be `Whole`.
    Always,
}

struct Redaction {
    /// True if no copy is wanted. Whatever is not whole then counts as hidden.
    detects_only: bool,
    budget: Budget,
    written_bytes: usize,
}

impl Redaction {
    fn new(detects_only: bool) -> Self {
        Self { detects_only, budget: Budget::default(), written_bytes: 0 }
    }

    #[inline]
    fn value<'py>(&mut self, value: &Object<'py>, place: &Place) -> PyResult<Outcome<'py>> {
        if place.passes(value) { Ok(Outcome::Whole) } else { self.by_form(value, place, Copying::IfNeeded) }
    }

    #[inline]
    fn member<'py>(&mut self, value: &Object<'py>, place: Option<&Place>) -> PyResult<Outcome<'py>> {
        place.map_or(Ok(Outcome::Hidden), |place| self.value(value, place))
    }

    fn by_form<'py>(&mut self, value: &Object<'py>, place: &Place, copying: Copying) -> PyResult<Outcome<'py>> {
        self.budget.enter()?;
        let form = place.form_of(value)?;
        let outcome = match &form.get().0 {
            Kind::Items(items) => self.items(value, items, copying)?,
            Kind::Entries(entries) => self.entries(value, entries, copying)?,
            Kind::Fields(fields) => self.fields(value, fields, copying)?,
            Kind::Converted(converted) => self.converted(value, converted, copying)?,
            Kind::Placed => {
                let placed = value.cast::<Placed>()?.get();
                match &placed.place {
                    Some(place) => self.by_form(placed.value.bind(value.py()), place.get(), copying)?,
                    None => Outcome::Hidden,
                }
            }
            Kind::Absent => Outcome::Absent,
            Kind::Attached(_) if self.detects_only => Outcome::Hidden,
            Kind::Scalar | Kind::Date | Kind::Refused(..) | Kind::Attached(_) => match copying {
                Copying::IfNeeded => Outcome::Whole,
                Copying::Always => Outcome::Copied(value.clone()),
            },
        };
        self.budget.leave();
        Ok(outcome)
    }

    /// What a copy of its container holds for `value`. `None` if it is left out.
    fn kept<'py>(
        &mut self,
        value: &Object<'py>,
        place: Option<&Place>,
        outcome: Outcome<'py>,
    ) -> PyResult<Option<Object<'py>>> {
        let place = match (outcome, place) {
            (Outcome::Copied(copy), _) => return Ok(Some(copy)),
            (Outcome::Whole, Some(place)) => place,
            _ => return Ok(None),
        };
        if let Ok(placed) = value.cast_exact::<Placed>() {
            let placed = placed.get();
            return self.kept(placed.value.bind(value.py()), placed.place.as_ref().map(Py::get), Outcome::Whole);
        }
        if !place.has_own_rules || place.passes(value) {
            return Ok(Some(value.clone()));
        }
        // Outside its model a value would lose that model's serializers, one of which may be there to mask it.
        self.written(value, place).map(Some)
    }

    /// What is written for `value`, as plain data. Media stays as it is.
    fn written<'py>(&mut self, value: &Object<'py>, place: &Place) -> PyResult<Object<'py>> {
        let answer = writer::answer_for(value, place)?;
        self.written_bytes += answer.text.len();
        check_length(self.written_bytes)?;
        if answer.pieces.is_empty() { answer.data(value.py()) } else { Ok(value.clone()) }
    }

    fn items<'py>(&mut self, value: &Object<'py>, form: &Items, copying: Copying) -> PyResult<Outcome<'py>> {
        let py = value.py();
        let mut is_whole = copying == Copying::IfNeeded;
        let items = match members::listed(value, &mut self.budget)? {
            Some(items) => items,
            None => {
                // Anything but a collection may be used up by reading it.
                is_whole &= value.hasattr(intern!(py, "__len__"))? && !value.hasattr(intern!(py, "__next__"))?;
                if self.detects_only && !is_whole {
                    return Ok(Outcome::Hidden);
                }
                let items: Members<_> = members::bounded(value)?.collect::<PyResult<_>>()?;
                self.budget.count(items.len())?;
                items
            }
        };
        let mut outcomes = Members::new();
        for (index, item) in items.iter().enumerate() {
            outcomes.push(self.member(item, form.place(index))?);
        }
        if let Some(outcome) = self.without_copy(is_whole && outcomes.iter().all(Outcome::is_whole)) {
            return Ok(outcome);
        }
        let copy = PyList::empty(py);
        for (index, (item, outcome)) in items.iter().zip(outcomes).enumerate() {
            if let Some(kept) = self.kept(item, form.place(index), outcome)? {
                copy.append(kept)?;
            }
        }
        Ok(Outcome::Copied(copy.into_any()))
    }

    fn entries<'py>(&mut self, value: &Object<'py>, form: &Entries, copying: Copying) -> PyResult<Outcome<'py>> {
        let py = value.py();
        let pairs = members::pairs(value, &mut self.budget)?;
        let mut is_whole = copying == Copying::IfNeeded;
        let mut outcomes = Members::new();
        for (key, member) in &pairs {
            let place = form.place(value, key)?;
            let outcome = self.member(member, place.as_ref().map(Bound::get))?;
            // A record that is a key may have something to hide too.
            let is_key_whole = self.value(key, form.keys.get())?.is_whole();
            is_whole &= is_key_whole && outcome.is_whole();
            outcomes.push((is_key_whole, place, outcome));
        }
        if let Some(outcome) = self.without_copy(is_whole) {
            return Ok(outcome);
        }
        let copy = PyDict::new(py);
        let keys = form.keys.get();
        for ((key, member), (is_key_whole, place, outcome)) in pairs.iter().zip(outcomes) {
            let Some(kept) = self.kept(member, place.as_ref().map(Bound::get), outcome)? else { continue };
            let key = if key.is_exact_instance_of::<PyString>() || (is_key_whole && !keys.has_own_rules) {
                key.clone()
            } else {
                PyString::new(py, &writer::answer_for(key, keys)?.text).into_any()
            };
            if copy.contains(&key)? {
                return Err(refusal("two keys in the result are written alike, so one of their values would be lost"));
            }
            copy.set_item(key, kept)?;
        }
        Ok(Outcome::Copied(copy.into_any()))
    }

    fn fields<'py>(&mut self, value: &Object<'py>, form: &Fields, copying: Copying) -> PyResult<Outcome<'py>> {
        self.budget.count(form.shown.len())?;
        let mut is_whole = copying == Copying::IfNeeded && !form.withholds;
        let mut outcomes = Members::new();
        for field in &form.shown {
            let field = field.get();
            let Some(member) = field.read(value)? else { continue };
            let outcome = self.value(&member, field.place.get())?;
            is_whole &= outcome.is_whole();
            outcomes.push((field, member, outcome));
        }
        if let Some(outcome) = self.without_copy(is_whole) {
            return Ok(outcome);
        }
        let copy = PyDict::new(value.py());
        for (field, member, outcome) in outcomes {
            if let Some(kept) = self.kept(&member, Some(field.place.get()), outcome)? {
                copy.set_item(&field.key, kept)?;
            }
        }
        Ok(Outcome::Copied(copy.into_any()))
    }

    /// The outcome for a container, unless it has to be copied.
    fn without_copy<'py>(&self, is_whole: bool) -> Option<Outcome<'py>> {
        if is_whole {
            return Some(Outcome::Whole);
        }
        self.detects_only.then_some(Outcome::Hidden)
    }

    fn converted<'py>(
        &mut self,
        value: &Object<'py>,
        form: &Converted,
        mut copying: Copying,
    ) -> PyResult<Outcome<'py>> {
        let py = value.py();
        if copying == Copying::IfNeeded {
            match &form.loss {
                Loss::Never => return Ok(Outcome::Whole),
                Loss::If(withholds) if !withholds.bind(py).call1((value,))?.is_truthy()? => return Ok(Outcome::Whole),
                Loss::If(_) | Loss::Unless(_) if self.detects_only => return Ok(Outcome::Hidden),
                Loss::If(_) => copying = Copying::Always,
                Loss::Unless(_) | Loss::Within => {}
            }
        }
        let converted = form.convert.bind(py).call1((value,))?;
        let outcome = self.by_form(&converted, form.place.get(), copying)?;
        if let (Outcome::Whole, Loss::Unless(keeps)) = (&outcome, &form.loss)
            && !keeps.bind(py).call1((value, &converted))?.is_truthy()?
        {
            return self.by_form(&converted, form.place.get(), Copying::Always);
        }
        if let (Outcome::Copied(copy), Some(rebuild)) = (&outcome, &form.rebuild) {
            return Ok(Outcome::Copied(rebuild.bind(py).call1((value, copy))?));
        }
        Ok(outcome)
    }
}
