//! Reads the input and the tool choice of a request to Responses.

use crate::conversation::{
    Answer, Arguments, Block, Call, Choice, Content, Fitting, Media, Message, Node, Role, read_content,
};

pub(super) fn item<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    if let Some(text) = given.text() {
        return Ok(Message::read(Role::User, vec![Block::new(Content::Text(text.into()))], given));
    }
    let (role, content) = match given["type"].word() {
        "" if given["id"].is_set() && !given["role"].is_set() => (Role::Model, Content::Other("item_reference")),
        "message" | "" => return message(given),
        "function_call" => (Role::Model, call(given, Arguments::read(&given["arguments"]))?),
        "custom_tool_call" => (Role::Model, call(given, Arguments::FreeText(given.string_at("input")?.into()))?),
        kind @ ("function_call_output" | "custom_tool_call_output") => {
            let answer = Answer {
                id: given["call_id"].id(),
                name: given["name"].word().into(),
                is_for_free_text: kind == "custom_tool_call_output",
                ..Answer::read(given, "output", part)?
            };
            (Role::User, Content::Answer(answer))
        }
        "user_input" | "model_output" | "function_result" => return Err(given.misfit_at("type", "the type of an item")),
        // The calls of built-in tools and their outputs alike count as part of the model's turn.
        kind => (Role::Model, Content::Other(kind)),
    };
    Ok(Message::item(role, content, given))
}

fn message<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    let role = match given["role"].word() {
        "system" | "developer" => Role::System,
        "user" => Role::User,
        "assistant" => Role::Model,
        _ => return Err(given.misfit_at("role", r#""system", "developer", "user" or "assistant""#)),
    };
    given.forbid(&["tool_calls", "parts"])?;
    Ok(Message::read(role, read_content(given, "content", part)?, given))
}

fn call<'a>(given: &'a Node<'a>, arguments: Arguments<'a>) -> Fitting<'a, Content<'a>> {
    Ok(Content::Call(Call {
        id: given["call_id"].id(),
        name: given.string_at("name")?.into(),
        namespace: given["namespace"].text().map(Into::into),
        arguments,
        echo: given["caller"].json_if_set(),
    }))
}

fn part<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    let media = match given.string_at("type")? {
        "input_text" | "output_text" | "text" => return Ok(Content::Text(given.string_at("text")?.into())),
        "refusal" => return Ok(Content::Text(given.string_at("refusal")?.into())),
        "input_image" => given["image_url"].text().map(|url| Media::at_url("image/*", url)),
        "input_file" => {
            let remote = given["file_url"].text().map(|url| Media::at_url("application/pdf", url));
            given["file_data"].text().map(Media::file_data).or(remote).map(|media| media.named(&given["filename"]))
        }
        "tool_use" | "tool_result" | "image" | "image_url" => {
            return Err(given.misfit_at("type", "the type of one of Responses' parts"));
        }
        kind => return Ok(Content::Other(kind)),
    };
    Ok(media.map_or(Content::Other("an uploaded file"), Content::Media))
}

pub(super) fn choice<'a>(request: &'a Node<'a>) -> Choice<'a> {
    let given = &request["tool_choice"];
    let name_of = |tool: &'a Node<'a>| {
        let is_callable = matches!(tool["type"].word(), "function" | "custom");
        Some((tool["namespace"].text(), tool["name"].text().filter(|_| is_callable)?))
    };
    let choice = match name_of(given) {
        Some((namespace, name)) => Choice::forcing(namespace, name),
        None if given["type"].word() == "allowed_tools" => {
            let names = given["tools"].items().iter().filter_map(name_of);
            Choice { names: names.collect(), ..Choice::by_word(given["mode"].word()) }
        }
        None => Choice::by_word(given.text().unwrap_or(given["type"].word())),
    };
    Choice { parallel: request["parallel_tool_calls"].flag(), ..choice }
}
