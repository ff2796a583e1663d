//! A model's own text from the tools of a request: a written turn, and the grammar of one.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use serde_json::json;
use toolwire_core::dialect;
use toolwire_core::markup::{self, Choice, Draft, DraftCall, GrammarOptions, SpecialToken};
use toolwire_core::turn::WireArguments;

use super::Table;
use crate::api::text_calls::{format_named, plans};
use crate::api::turn::{Call, Turn};

/// The Lark text, and the path and the message of each note.
pub type Grammar<'py> = (String, Vec<(Bound<'py, PyTuple>, String)>);

pub fn write(py: Python<'_>, table: &Table, turn: &Turn, format: &str) -> PyResult<String> {
    let format = format_named(format)?;
    let calls = turn.calls.bind(py).iter().map(|call| drafted(py, table, call.cast::<Call>()?.get()));
    let draft = Draft {
        text: turn.text.to_str(py)?,
        reasoning: turn.reasoning.to_str(py)?,
        calls: calls.collect::<PyResult<_>>()?,
    };
    markup::write(format, &draft, &plans(py, table)).map_err(PyValueError::new_err)
}

fn drafted(py: Python<'_>, table: &Table, call: &Call) -> PyResult<DraftCall> {
    let written = call.written_for(py, table)?;
    let name = match call.tool_in(py, table)? {
        Some(tool) => {
            // The writer must not call Python, so the tool is compiled here.
            table.engine(py, tool)?;
            tool.key.name().to_owned()
        }
        None => written.name,
    };
    let arguments = match written.arguments {
        _ if written.is_held_back => None,
        WireArguments::Text(text) => dialect::parse(&text),
        WireArguments::Data(data) => Some(data),
        WireArguments::FreeText(text) => Some(json!({markup::FREE_TEXT_KEY: text})),
    };
    let Some(arguments) = arguments else {
        let reason = "was cut, stopped or unreadable, and in a text it would look whole";
        return Err(PyValueError::new_err(format!("the call to '{}' {reason}", name.escape_debug())));
    };
    Ok(DraftCall { id: written.id.unwrap_or_default(), name, arguments })
}

pub fn grammar<'py>(
    py: Python<'py>,
    table: &Table,
    format: &str,
    choice: &str,
    parallel: bool,
    in_reasoning: bool,
    special_tokens: Vec<(String, Option<u32>)>,
) -> PyResult<Grammar<'py>> {
    let format = format_named(format)?;
    let mut offered: Vec<_> = table.tools.iter().collect();
    let choice = match choice {
        "auto" => Choice::Auto,
        "required" => Choice::Required,
        "none" => Choice::None,
        name => {
            offered.retain(|tool| tool.name.bind(py) == name);
            if offered.is_empty() {
                let known = "'auto', 'required', 'none' or the name of a tool";
                return Err(PyValueError::new_err(format!("choice must be {known}, not '{}'", name.escape_debug())));
            }
            Choice::Required
        }
    };
    let mut tools = Vec::with_capacity(offered.len());
    for tool in offered {
        tools.push((tool.key.name(), &table.engine(py, tool)?.get().compiled.plan));
    }
    let special_tokens: Vec<_> =
        special_tokens.into_iter().map(|(spelling, id)| SpecialToken { spelling, id }).collect();
    let options = GrammarOptions { choice, parallel, in_reasoning, special_tokens: &special_tokens };
    let grammar = markup::grammar(format, &tools, &options).map_err(PyValueError::new_err)?;

    let mut notes = Vec::with_capacity(grammar.notes.len());
    for mut note in grammar.notes {
        // A user knows a tool by its declared name.
        if let Some(tool) = table.find(&note.path[0]) {
            note.path[0] = tool.name.to_string();
        }
        notes.push((PyTuple::new(py, note.path)?, note.message.into_owned()));
    }
    Ok((grammar.lark, notes))
}
