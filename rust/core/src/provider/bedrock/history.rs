//! Reads the messages and the tool choice of a request to Converse.

use crate::conversation::{
    Answer, Arguments, Block, Call, Choice, Content, Fitting, Media, Message, Node, Role, Source,
};

pub(super) fn message<'a>(given: &'a Node<'a>) -> Fitting<'a, Message<'a>> {
    let role = match given["role"].word() {
        "user" => Role::User,
        "assistant" => Role::Model,
        "system" => Role::System,
        _ => return Err(given.misfit_at("role", r#""user" or "assistant""#)),
    };
    given.forbid(&["tool_calls", "parts"])?;
    let mut blocks = Vec::new();
    for own in given.list_at("content")? {
        // Bedrock runs its own system tools, and has their results in the model's message.
        let is_servers = role == Role::Model && own["toolResult"].is_set();
        blocks.push(Block::read(if is_servers { Content::Other("toolResult") } else { block(own)? }, own));
    }
    Ok(Message::read(role, blocks, given))
}

fn block<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    given.forbid(&["type"])?;
    let kind = given.first_key();
    let inner = &given[kind];
    Ok(match kind {
        "text" => Content::Text(given.string_at("text")?.into()),
        "json" => Content::Text(inner.to_json().into()),
        "guardContent" if inner["text"].is_set() => Content::Text(inner["text"].string_at("text")?.into()),
        "citationsContent" | "searchResult" => {
            let texts = inner["content"].items().iter().map(|part| part["text"].word());
            Content::Text(texts.collect::<String>().into())
        }
        "image" | "document" | "video" | "audio" => media(inner)?,
        "toolUse" if inner["type"].word() == "server_tool_use" => Content::Other("server_tool_use"),
        "toolUse" => Content::Call(Call {
            id: inner["toolUseId"].id(),
            name: inner.string_at("name")?.into(),
            arguments: Arguments::read(&inner["input"]),
            ..Call::default()
        }),
        "toolResult" => {
            let mut answer = Answer::read(inner, "content", block)?;
            answer.id = inner["toolUseId"].id();
            answer.failed = inner["status"].word() == "error";
            answer.is_json = matches!(inner["content"].items(), [only] if only["json"].is_set());
            Content::Answer(answer)
        }
        "" => return Err(given.misfit("a block of content")),
        kind => Content::Other(kind),
    })
}

fn media<'a>(given: &'a Node<'a>) -> Fitting<'a, Content<'a>> {
    let label = Media::type_of_extension(given["format"].word());
    let source = &given["source"];
    let media = match (label, source.first_key()) {
        (_, "text") => Media::labelled("text/plain", Source::Bytes(source.string_at("text")?.as_bytes())),
        (Some(label), "bytes") => Media::inline(label, source, "bytes")?,
        (None, "bytes") => return Ok(Content::Other("media in a rare format")),
        (_, "") => return Err(given.misfit_at("source", "the source of media")),
        (_, kind) => return Ok(Content::Other(kind)),
    };
    Ok(Content::Media(media.named(&given["name"])))
}

pub(super) fn choice<'a>(request: &'a Node<'a>) -> Choice<'a> {
    let given = &request["toolConfig"]["toolChoice"];
    match given.first_key() {
        "tool" => Choice::forcing(None, given["tool"]["name"].word()),
        word => Choice::by_word(word),
    }
}
