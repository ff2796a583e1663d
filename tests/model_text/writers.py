"""Calls as each version of each format writes them."""

import json
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Writer:
    format: str
    stop: str
    call: Callable  # (name, arguments, position) -> text
    around: str = "%s"
    between: str = ""
    reasoning: str = "<think>\n%s\n</think>\n\n"
    text: str | None = "%s\n\n"  # None where a turn with calls has no text

    def write(self, calls, text="", reasoning=""):
        written = self.between.join(
            self.call(name, value, position) for position, (name, value) in enumerate(calls)
        )
        return (
            (reasoning and self.reasoning % reasoning)
            + (text and self.text % text)
            + self.around % written
        )


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def raw(value):
    return value if isinstance(value, str) else dumps(value)


def envelope(key, around="%s"):
    return lambda name, arguments, _: around % dumps({"name": name, key: arguments})


def marked(template):
    return lambda name, arguments, position: template.format(
        name=name, json=dumps(arguments), n=position
    )


def tagged(head, member, tail, spell=raw):
    def call(name, arguments, position):
        members = (
            member.format(
                key=key,
                value=spell(value),
                is_string=dumps(isinstance(value, str)),
                type=TYPES[type(value)],
            )
            for key, value in arguments.items()
        )
        return head.format(name=name, n=position + 1) + "".join(members) + tail

    return call


def dsml(wrapper, space=""):
    mark = f"\uff5cDSML\uff5c{space}"
    member = f'<{mark}parameter name="{{key}}" string="{{is_string}}">{{value}}</{mark}parameter>\n'
    call = tagged(f'<{mark}invoke name="{{name}}">\n', member, f"</{mark}invoke>\n")
    return Writer(
        "deepseek", token("end of sentence"), call, f"<{mark}{wrapper}>\n%s</{mark}{wrapper}>"
    )


def token(words):
    return "<\uff5c" + words.replace(" ", "\u2581") + "\uff5c>"


def deepseek(body, between):
    call = marked(token("tool call begin") + body + token("tool call end"))
    around = token("tool calls begin") + "%s" + token("tool calls end")
    return Writer("deepseek", token("end of sentence"), call, around, between)


def gemma(opening, quote, closing, stop):
    def literal(value):
        match value:
            case dict():
                return "{" + ",".join(f"{key}:{literal(item)}" for key, item in value.items()) + "}"
            case list():
                return "[" + ",".join(map(literal, value)) + "]"
        return quote + value + quote if isinstance(value, str) else dumps(value)

    def call(name, arguments, _):
        return f"{opening}call:{name}{literal(arguments)}{closing}"

    return Writer("gemma", stop, call, reasoning="<|channel>thought\n%s\n<channel|>")


def harmony(header):
    message = "<|channel|>%s<|message|>%%s<|end|><|start|>assistant"
    call, between = marked(header + "<|message|>{json}"), "<|call|><|start|>assistant"
    return Writer(
        "harmony", "<|call|>", call, "%s", between, message % "analysis", message % "commentary"
    )


def mistral(call, around="%s", between=""):
    return Writer("mistral", "</s>", call, around, between, "[THINK]%s[/THINK]")


def python_call(name, arguments, _):
    return name + "(" + ", ".join(f"{key}={value!r}" for key, value in arguments.items()) + ")"


TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
    list: "array",
    dict: "object",
}
IM_END = "<|im_end|>"
QWEN = (
    "<tool_call>\n<function={name}>\n",
    "<parameter={key}>\n{value}\n</parameter>\n",
    "</function>\n</tool_call>",
)
GLM = (
    "<tool_call>{name}\n",
    "<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n",
    "</tool_call>",
)
MINIMAX = '<invoke name="{name}">\n', '<parameter name="{key}">{value}</parameter>\n', "</invoke>\n"
KIMI_K2 = (
    "<|tool_call_begin|>functions.{name}:{n}<|tool_call_argument_begin|>{json}<|tool_call_end|>"
)
KIMI_K3 = (
    '<|open|>call tool="{name}" index="{n}"<|sep|>',
    '<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>',
    "<|close|>call<|sep|>",
)

WRITERS = {
    "hermes": Writer(
        "hermes", IM_END, envelope("arguments", "<tool_call>\n%s\n</tool_call>"), between="\n"
    ),
    "qwen-xml": Writer(
        "qwen-xml",
        IM_END,
        tagged(*QWEN, lambda v: dumps(v) if isinstance(v, dict | list) else str(v)),
        between="\n",
    ),
    "glm-4.5": Writer("glm", "<|observation|>", tagged(*GLM), between="\n"),
    "glm-4.7": Writer("glm", "<|observation|>", tagged(*(part.replace("\n", "") for part in GLM))),
    "minimax": Writer(
        "minimax", "[e~[", tagged(*MINIMAX), "<minimax:tool_call>\n%s</minimax:tool_call>"
    ),
    "deepseek-v3": deepseek("function" + token("tool sep") + "{name}\n```json\n{json}\n```", "\n"),
    "deepseek-v3.1": deepseek("{name}" + token("tool sep") + "{json}", ""),
    "deepseek-v3.2": dsml("function_calls"),
    "deepseek-v4": dsml("tool_calls"),
    "deepseek-v4.1": dsml("calls", " "),
    "kimi-k2": Writer(
        "kimi", IM_END, marked(KIMI_K2), "<|tool_calls_section_begin|>%s<|tool_calls_section_end|>"
    ),
    "kimi-k3": Writer(
        "kimi",
        "<|end_of_msg|>",
        tagged(*KIMI_K3),
        "<|open|>tools<|sep|>%s<|close|>tools<|sep|><|close|>message<|sep|>",
        reasoning="<|open|>think<|sep|>%s<|close|>think<|sep|>",
        text="<|open|>response<|sep|>%s<|close|>response<|sep|>",
    ),
    "harmony": harmony("<|channel|>commentary to=functions.{name} <|constrain|>json"),
    "harmony, recipient first": harmony(" to=functions.{name}<|channel|>commentary json"),
    "gemma-4": gemma("<|tool_call>", '<|"|>', "<tool_call|>", "<|tool_response>"),
    "functiongemma": gemma(
        "<start_function_call>", "<escape>", "<end_function_call>", "<start_function_response>"
    ),
    "mistral-nemo": mistral(envelope("arguments"), "[TOOL_CALLS][%s]", ", "),
    "mistral-small": mistral(marked("[TOOL_CALLS]{name}[CALL_ID]abcdefgh{n}[ARGS]{json}")),
    "ministral": mistral(marked("[TOOL_CALLS]{name}[ARGS]{json}")),
    "llama-json": Writer(
        "llama-json", "<|eot_id|>", envelope("parameters"), between="; ", text=None
    ),
    "llama-json, tagged": Writer(
        "llama-json", "<|eom_id|>", envelope("parameters"), "<|python_tag|>%s", "; ", text=None
    ),
    "pythonic": Writer("pythonic", "<|eot|>", python_call, "[%s]", ", ", text=None),
    "lfm": Writer(
        "pythonic", IM_END, python_call, "<|tool_call_start|>[%s]<|tool_call_end|>", ", "
    ),
}
