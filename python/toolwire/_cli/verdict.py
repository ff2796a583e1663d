"""What a provider's dialect does to a tool, as `schema` and `lint` report it."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from toolwire import ToolSpec, ToolSpecRefusalError
from toolwire._spec import Note

Status = Literal["unchanged", "rewritten", "refused"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Verdict:
    status: Status
    lines: tuple[str, ...]
    details: dict[str, Any]

    @classmethod
    def of_spec(cls, spec: ToolSpec[Any]) -> Self:
        notes = [{"path": note.path, "message": note.message} for note in spec.notes]
        return cls(
            "rewritten" if notes else "unchanged", tuple(map(str, spec.notes)), {"notes": notes}
        )

    @classmethod
    def of_refusal(cls, error: ToolSpecRefusalError) -> Self:
        suggestion = error.suggestion.replace('fallback="json-string"', "--fallback json-string")
        details = {"path": error.path, "reason": error.reason, "suggestion": suggestion}
        return cls("refused", (str(Note(error.path, f"{error.reason}; {suggestion}")),), details)

    def as_json(self) -> dict[str, Any]:
        return {"status": self.status, **self.details}
