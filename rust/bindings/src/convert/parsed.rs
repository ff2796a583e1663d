//! Dates, times, UUIDs and decimals as Python objects.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDate, PyDateTime, PyDelta, PyTime, PyType, PyTzInfo};
use toolwire_core::json::Str;
use toolwire_core::plan::Parsed;

use crate::raw;

/// `zones` is the class that makes a time zone from seconds, where that is not `datetime.timezone`.
pub fn to_python<'py>(
    py: Python<'py>,
    value: &Parsed,
    text: Str<'_>,
    zones: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let zone = |time: &speedate::Time| time.tz_offset.map(|seconds| zone(py, seconds, zones)).transpose();
    Ok(match value {
        Parsed::Date(date) => PyDate::new(py, date.year.into(), date.month, date.day)?.into_any(),
        Parsed::Time(time) => {
            PyTime::new(py, time.hour, time.minute, time.second, time.microsecond, zone(time)?.as_ref())?.into_any()
        }
        Parsed::DateTime(speedate::DateTime { date, time }) => {
            let (year, zone) = (date.year.into(), zone(time)?);
            let speedate::Time { hour, minute, second, microsecond, .. } = *time;
            PyDateTime::new(py, year, date.month, date.day, hour, minute, second, microsecond, zone.as_ref())?
                .into_any()
        }
        Parsed::Duration(duration) => {
            let signed = |amount: u32| if duration.positive { amount as i32 } else { -(amount as i32) };
            PyDelta::new(py, signed(duration.day), signed(duration.second), signed(duration.microsecond), true)?
                .into_any()
        }
        Parsed::Uuid(number) => uuid(py, *number)?,
        Parsed::Decimal => {
            let text = raw::new_string(py, text).map_err(|_| PyErr::fetch(py))?;
            DECIMAL.import(py, "decimal", "Decimal")?.call1((text,))?
        }
    })
}

fn zone<'py>(py: Python<'py>, seconds: i32, class: Option<&Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyTzInfo>> {
    match class {
        Some(class) => Ok(class.call1((seconds,))?.cast_into()?),
        None if seconds == 0 => Ok(PyTzInfo::utc(py)?.to_owned()),
        None => PyTzInfo::fixed_offset(py, PyDelta::new(py, 0, seconds, 0, true)?),
    }
}

/// `UUID(int=number)`, without running its `__init__`, which is Python code.
fn uuid(py: Python<'_>, number: u128) -> PyResult<Bound<'_, PyAny>> {
    static CLASS: PyOnceLock<(raw::Slots, Py<PyAny>)> = PyOnceLock::new();
    let (slots, unknown) = CLASS.get_or_try_init(py, || -> PyResult<_> {
        let module = py.import("uuid")?;
        let slots = raw::Slots::new(module.getattr("UUID")?.cast()?, ["int", "is_safe"])?;
        Ok((slots, module.getattr("SafeUUID")?.getattr("unknown")?.unbind()))
    })?;
    let values = [number.into_pyobject(py)?.into_any(), unknown.bind(py).clone()];
    slots.instance(py, values).map_err(|_| PyErr::fetch(py))
}
