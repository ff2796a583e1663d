"""Calls as each version of each format writes them. This knows nothing of toolwire's own table."""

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


def m3_element(key, value):
    match value:
        case dict():
            content = "".join(m3_element(*member) for member in value.items())
        case list():
            content = "".join(m3_element("item", item) for item in value)
        case _:
            content = raw(value)
    return f"{M3}<{key}>{content}{M3}</{key}>"


def m3_call(name, arguments, _):
    members = "".join(m3_element(*member) for member in arguments.items())
    return f'{M3}<invoke name="{name}">{members}{M3}</invoke>\n'


def cohere_value(key, value):
    name = "" if key is None else f' name="{key}"'
    match value:
        case dict():
            kind, content = "dict", "".join(cohere_value(*member) for member in value.items())
        case list():
            kind, content = "list", "".join(cohere_value(None, item) for item in value)
        case str():
            kind, content = "raw", value
        case _:
            kind, content = "json", dumps(value)
    return f'<cofl:value{name} type="{kind}">{content}</cofl:value>'


def cmd5_call(name, arguments, position):
    members = "".join(cohere_value(*member) for member in arguments.items())
    return f'<cofl:tool_call id="{position}" name="{name}">{members}</cofl:tool_call>'


def cohere(call, around, between=""):
    reasoning, text = "<|START_THINKING|>%s<|END_THINKING|>", "<|START_TEXT|>%s<|END_TEXT|>"
    return Writer("cohere", "<|END_OF_TURN_TOKEN|>", call, around, between, reasoning, text)


def hunyuan(suffix, separator, line):
    def tag(name):
        return f"<{name}{suffix}>"

    key = tag("arg_key") + "{key}" + tag("/arg_key") + line
    value = tag("arg_value") + "{value}" + tag("/arg_value") + line
    head = tag("tool_call") + "{name}" + (tag("tool_sep") if separator else "") + line
    call = tagged(head, key + value, tag("/tool_call") + line)
    around = tag("tool_calls") + line + "%s" + tag("/tool_calls")
    reasoning = tag("think") + "%s" + tag("/think")
    return Writer("hunyuan", token("hy_eos" + suffix), call, around, reasoning=reasoning)


M3 = "]<]minimax[>["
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
MUSE = (
    ' to={name}<|message|><atem:function_calls>\n<atem:invoke name="{name}">\n',
    '<atem:parameter name="{key}">{value}</atem:parameter>\n',
    "</atem:invoke>\n</atem:function_calls>",
)
INKLING = (
    "<|message_model|>{name}<|content_invoke_tool_json|>"
    '{{"name": "{name}", "args": {json}}}<|end_message|>'
)
CMD4 = '{{"tool_call_id": "{n}", "tool_name": "{name}", "parameters": {json}}}'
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
    "seed-oss": Writer(
        "qwen-xml",
        "<seed:eos>",
        tagged(*(part.replace("tool_call", "seed:tool_call") for part in QWEN)),
        between="\n",
        reasoning="<seed:think>%s</seed:think>",
    ),
    "mimo": Writer("mimo", IM_END, tagged(*(part.replace("\n", "") for part in QWEN))),
    "minimax-m3": Writer(
        "minimax",
        "[e~[",
        m3_call,
        f"{M3}<tool_call>\n%s{M3}</tool_call>",
        reasoning="<mm:think>%s</mm:think>",
    ),
    "hy3": hunyuan(":opensource", separator=True, line="\n"),
    "hy4": hunyuan(":6124c78e", separator=False, line=""),
    "muse": Writer(
        "muse",
        "<|eot|>",
        tagged(*MUSE),
        between="<|eom|><|start|>assistant",
        reasoning=" to=self<|message|>%s<|eom|><|start|>assistant",
        text=" to=user<|message|>%s<|eom|><|start|>assistant",
    ),
    "inkling": Writer(
        "inkling",
        "<|content_model_end_sampling|>",
        marked(INKLING),
        reasoning="<|message_model|><|content_thinking|>%s<|end_message|>",
        text="<|message_model|><|content_text|>%s<|end_message|>",
    ),
    "cmd4": cohere(marked(CMD4), "<|START_ACTION|>[\n    %s\n]<|END_ACTION|>", ",\n    "),
    "cmd5": cohere(cmd5_call, "<cofl:tool_calls>%s</cofl:tool_calls>"),
}
