//! Reads the messages and the tool choice of a request to Anthropic Messages.

use crate::conversation::{
    Answer, Arguments, Call, Choice, Content, Fitting, Link, Media, Message, Node, Role, Source, read_content,
};

pub(super) fn message<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    let role = match given["role"].word() {
        "user" => Role::User,
        "assistant" => Role::Model,
        "system" => Role::System,
        _ => return Err(given.misfit_at("role", r#""user" or "assistant""#)),
    };
    given.forbid(&["tool_calls", "parts"])?;
    let mut message = Message::read(role, read_content(given, "content", block)?, given);
    let count = message.blocks.len();
    message.blocks.retain(|block| !block.given.is_some_and(is_unsigned_thinking));
    if message.blocks.len() < count {
        message.leave_out("thinking without a signature is left out");
    }
    Ok(message)
}

/// A gateway writes this for another model's reasoning, and its client sends it back.
fn is_unsigned_thinking(block: &Node<'_>) -> bool {
    block["type"].word() == "thinking" && block["signature"].word().is_empty()
}

pub(super) fn link_of<'a>(block: &'a Node<'a>) -> Option<Link<'a>> {
    match block["type"].word() {
        "thinking" => Some(Link::Reasoning),
        "server_tool_use" | "mcp_tool_use" => Some(Link::ServerCall(block["id"].word())),
        _ => block["tool_use_id"].text().map(Link::Result),
    }
}

fn block<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    Ok(match given.string_at("type")? {
        "text" => Content::Text(given.string_at("text")?.into()),
        "image" => media(given, "image/*")?,
        "document" => media(given, "application/pdf")?,
        "search_result" => joined_text(&given["content"]),
        "tool_use" => Content::Call(Call {
            id: given["id"].id(),
            name: given.string_at("name")?.into(),
            namespace: given["toolset_name"].text().map(Into::into),
            arguments: Arguments::read(&given["input"]),
            echo: given["toolset_name"].json_if_set(),
        }),
        "tool_result" => Content::Answer(Answer {
            id: given["tool_use_id"].id(),
            failed: given["is_error"].flag() == Some(true) || given["status"].word() == "failed",
            ..Answer::read(given, "content", block)?
        }),
        "image_url" | "input_text" | "input_image" | "output_text" => {
            return Err(given.misfit_at("type", "the type of one of Anthropic's blocks"));
        }
        kind => Content::Other(kind),
    })
}

/// `label` is the type of what is given by its address.
fn media<'a>(given: &'a Node<'a>, label: &'a str) -> Fitting<'a, Content<'a>> {
    let source = &given["source"];
    let media = match source["type"].word() {
        "base64" => Media::inline(source["media_type"].word(), source, "data")?,
        "url" => Media::at_url(label, source.string_at("url")?),
        "text" => Media::labelled("text/plain", Source::Bytes(source.string_at("data")?.as_bytes())),
        "content" => return Ok(joined_text(&source["content"])),
        "" => return Err(given.misfit_at("source", "a source with a type")),
        _ => return Ok(Content::Other("an uploaded file")),
    };
    Ok(Content::Media(media.named(&given["title"])))
}

fn joined_text<'a>(content: &'a Node<'a>) -> Content<'a> {
    let texts = content.items().iter().filter_map(|block| block["text"].text());
    Content::Text(content.text().into_iter().chain(texts).collect::<Vec<_>>().join("\n").into())
}

pub(super) fn choice<'a>(request: &'a Node<'a>) -> Choice<'a> {
    let given = &request["tool_choice"];
    let choice = match given["type"].word() {
        "tool" => Choice::forcing(None, given["name"].word()),
        word => Choice::by_word(word),
    };
    Choice { parallel: given["disable_parallel_tool_use"].flag().map(|disabled| !disabled), ..choice }
}
