"""Whether a call may run, by the finish reason that a framework kept of its response.

A framework closes JSON that was cut short, so the remains of a call can look valid.
"""

import re

from toolwire import Issue, ValidationError

# LangChain joins the reasons of a stream's chunks, as in "stopstop".
_COMPLETE = re.compile(
    r"(stop|end_turn|tool_calls?|tool_use|function_call|completed?|eos(_token)?|end)+"
)
_STOPPED = re.compile(
    r"filter|refus|safety|guardrail|block|prohibited|recitation|spii|armor|language|other"
    r"|malformed|unexpected|error|fail|cancel|abort|timeout|sensitive|insufficient"
    r"|no_image|too_many|missing|escalation|disabled"
)


def cut_error() -> ValidationError:
    message = "The call was truncated before its arguments ended, and was not run."
    return ValidationError([Issue((), "truncated", message)])


def objection_to(reason: object, is_last: bool) -> ValidationError | None:
    """Why a call of a response that ended for `reason` must not run; None if it may.

    A reason that is not known may mean a cut, which can only have hit the last call.
    """
    if not reason:
        return None
    word = str(getattr(reason, "name", reason)).lower()
    if _COMPLETE.fullmatch(word):
        return None
    if _STOPPED.search(word):
        message = "The response was stopped, so this call was not run."
        return ValidationError([Issue((), "stopped", message)])
    return cut_error() if is_last else None
