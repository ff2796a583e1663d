//! The content of JSON data, as a key for a cache.

use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyString};
use toolwire_core::json::Kind;
use toolwire_core::limits;

use crate::raw;

/// Equal for data that is equal in content, order and types.
#[pyclass(frozen, module = "toolwire._native")]
pub struct Fingerprint {
    hash: u64,
    bytes: Vec<u8>,
}

#[pymethods]
impl Fingerprint {
    fn __hash__(&self) -> u64 {
        self.hash
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }

    fn __len__(&self) -> usize {
        self.bytes.len()
    }
}

/// `None` for what is not JSON, or is too large to be worth keeping.
#[pyfunction]
pub fn fingerprint(data: &Bound<'_, PyAny>) -> Option<Fingerprint> {
    static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);
    let mut bytes = Vec::with_capacity(1000);
    write(data, 0, &mut bytes).map(|()| Fingerprint { hash: HASHER.hash_one(&bytes), bytes })
}

fn write(value: &Bound<'_, PyAny>, depth: usize, bytes: &mut Vec<u8>) -> Option<()> {
    const LONGEST: usize = 16 << 20;
    /// No UTF-8 has this byte, so it ends a string as well as a container.
    const END: u8 = 0xFF;
    let kind = raw::kind(value);
    bytes.push(kind as u8);
    // A subclass may mean more than its content, as the parts of a spec do.
    let is_subclass = match kind {
        Kind::String => !value.is_exact_instance_of::<PyString>(),
        Kind::Object => !value.is_exact_instance_of::<PyDict>(),
        _ => false,
    };
    if is_subclass {
        bytes.push(END - 2);
        bytes.extend(value.get_type_ptr().addr().to_le_bytes());
    }
    match kind {
        _ if depth > 3 * limits::NESTING || bytes.len() > LONGEST => return None,
        Kind::Null => {}
        Kind::Boolean => bytes.push(value.is(PyBool::new(value.py(), true)).into()),
        Kind::String => bytes.extend_from_slice(raw::text_of(value)?.as_str().as_bytes()),
        Kind::Number => match value.cast::<PyInt>() {
            Ok(integer) => match raw::integer_value(integer) {
                Some(small) => bytes.extend(b"i".iter().chain(&small.to_le_bytes())),
                None => bytes.extend(format!("b{}", integer.extract::<num_bigint::BigInt>().ok()?).bytes()),
            },
            Err(_) => bytes.extend(b"f".iter().chain(&raw::float_value(value)?.to_le_bytes())),
        },
        Kind::Array => {
            let mut items = (0..).map_while(|index| raw::sequence_item(value, index));
            items.try_for_each(|item| write(&item, depth + 1, bytes))?;
        }
        Kind::Object => {
            let (dict, mut position) = (value.cast::<PyDict>().ok()?, 0);
            while let Some((key, member)) = raw::next_member(dict, &mut position) {
                bytes.extend_from_slice(raw::text_of(&key)?.as_str().as_bytes());
                bytes.push(END - 1);
                write(&member, depth + 1, bytes)?;
            }
        }
        Kind::Other => return None,
    }
    bytes.push(END);
    Some(())
}
