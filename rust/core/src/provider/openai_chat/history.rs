//! Reads the messages and the tool choice of a request to Chat Completions.

use crate::conversation::{
    Answer, Arguments, Block, Call, Choice, Content, Fitting, Media, Message, Node, Role, read_content,
};

pub(super) fn message<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    let role = match given["role"].word() {
        "system" | "developer" => Role::System,
        "user" => Role::User,
        "assistant" => Role::Model,
        "tool" | "function" => return result(given),
        _ => return Err(given.misfit_at("role", r#""system", "developer", "user", "assistant" or "tool""#)),
    };
    given.forbid(&["parts"])?;
    let mut blocks = read_content(given, "content", part)?;
    for (key, value) in given.members() {
        match (*key, value) {
            ("refusal", Node::Text(text)) if blocks.is_empty() => {
                blocks.push(Block::new(Content::Text((*text).into())))
            }
            ("audio", Node::Object(_)) => blocks.push(Block::new(Content::Other("audio"))),
            ("name", Node::Text(_)) if !blocks.is_empty() => blocks.push(Block::new(Content::Other("name"))),
            _ => {}
        }
    }
    for own in given.list_at("tool_calls")? {
        blocks.push(Block::read(Content::Call(call(own)?), own));
    }
    // The API before tools. Its call has no id, so its result repeats the name.
    let legacy = &given["function_call"];
    if !legacy["name"].word().is_empty() {
        blocks
            .push(Block::read(Content::Call(Call { echo: legacy["name"].json_if_set(), ..function(legacy)? }), legacy));
    }
    let mut message = Message::read(role, blocks, given);
    if matches!(&given["tool_calls"], Node::List(calls) if calls.is_empty()) {
        message.leave_out("an empty list of calls is left out");
    }
    Ok(message)
}

fn result<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    let answer = Answer {
        id: given["tool_call_id"].id(),
        name: given["name"].word().into(),
        ..Answer::read(given, "content", part)?
    };
    Ok(Message::item(Role::User, Content::Answer(answer), given))
}

fn call<'a>(given: &'a Node<'a>) -> Fitting<'a, Call<'a>> {
    let id = given["id"].id();
    let custom = &given["custom"];
    if custom.is_set() {
        let arguments = Arguments::FreeText(custom.string_at("input")?.into());
        return Ok(Call { id, name: custom.string_at("name")?.into(), arguments, ..Call::default() });
    }
    if !given["function"].is_object() {
        return Err(given.misfit_at("function", "an object"));
    }
    Ok(Call { id, ..function(&given["function"])? })
}

fn function<'a>(given: &'a Node<'a>) -> Fitting<'a, Call<'a>> {
    Ok(Call {
        name: given.string_at("name")?.into(),
        arguments: Arguments::read(&given["arguments"]),
        ..Call::default()
    })
}

fn part<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    let kind = given.string_at("type")?;
    let inner = &given[kind];
    // Some servers take the address itself in place of an object with it.
    let url = || inner.text().or(inner["url"].text()).ok_or_else(|| given.misfit("a part with a URL"));
    let media = match kind {
        "text" => return Ok(Content::Text(given.string_at("text")?.into())),
        "refusal" => return Ok(Content::Text(given.string_at("refusal")?.into())),
        "image_url" => Media::at_url("image/*", url()?),
        "video_url" => Media::at_url("video/*", url()?),
        "document_url" => Media::at_url("application/pdf", url()?),
        "input_audio" if inner.is_object() => {
            Media::inline(Media::type_of_extension(inner["format"].word()).unwrap_or_default(), inner, "data")?
        }
        "file" => match inner["file_data"].text() {
            Some(data) => Media::file_data(data).named(&inner["filename"]),
            None => return Ok(Content::Other("an uploaded file")),
        },
        "tool_use" | "tool_result" | "input_text" | "input_image" | "output_text" => {
            return Err(given.misfit_at("type", "the type of one of Chat's parts"));
        }
        kind => return given.forbid(&["source"]).map(|()| Content::Other(kind)),
    };
    Ok(Content::Media(media))
}

pub(super) fn choice<'a>(request: &'a Node<'a>) -> Choice<'a> {
    let given = &request["tool_choice"];
    let name_of = |tool: &'a Node<'a>| tool["function"]["name"].text().or(tool["custom"]["name"].text());
    let allowed = &given["allowed_tools"];
    let choice = match name_of(given) {
        Some(name) => Choice::forcing(None, name),
        None if allowed.is_set() => {
            let names = allowed["tools"].items().iter().filter_map(name_of).map(|name| (None, name));
            Choice { names: names.collect(), ..Choice::by_word(allowed["mode"].word()) }
        }
        None => Choice::by_word(given.text().unwrap_or(given["type"].word())),
    };
    Choice { parallel: request["parallel_tool_calls"].flag(), ..choice }
}
