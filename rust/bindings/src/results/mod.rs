//! A handler's result as the text that the model reads, or as an object without its hidden parts.
//!
//! Both passes follow the same forms, and decide nothing: `toolwire._results` compiles a form for each class at each place.

pub mod answer;
mod forms;
mod limits;
mod members;
mod redact;
mod scalars;
mod writer;

use pyo3::prelude::*;

pub use forms::Place;
pub use writer::answer_for;

type Object<'py> = Bound<'py, PyAny>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MOST_ITEMS", limits::MOST_ITEMS)?;
    module.add("MOST_VALUES", limits::MOST_VALUES)?;
    module.add_class::<answer::Answer>()?;
    module.add_class::<forms::Form>()?;
    module.add_class::<forms::Place>()?;
    module.add_class::<forms::Placed>()?;
    module.add_class::<forms::Attribute>()?;
    module.add_function(wrap_pyfunction!(writer::write_result, module)?)?;
    module.add_function(wrap_pyfunction!(redact::redact_result, module)?)?;
    module.add_function(wrap_pyfunction!(redact::withholds, module)?)
}
