"""What a provider's dialect does to a tool, as `schema` and `lint` report it."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from toolwire import Note, ToolSpec, ToolSpecRefusalError

Status = Literal["unchanged", "rewritten", "refused"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Verdict:
    """What one provider makes of one tool."""

    status: Status
    lines: tuple[str, ...]
    """The notes or the refusal, for a report in text."""
    details: dict[str, object]
    """The same, for a report in JSON."""

    @classmethod
    def of_spec(cls, spec: ToolSpec[Any]) -> Self:
        if not spec.notes:
            return cls("unchanged", (), {"notes": []})
        lines = tuple(map(str, spec.notes))
        notes = [note._asdict() for note in spec.notes]
        return cls("rewritten", lines, {"notes": notes})

    @classmethod
    def of_refusal(cls, error: ToolSpecRefusalError) -> Self:
        suggestion = error.suggestion.replace('fallback="json-string"', "--fallback json-string")
        line = str(Note(error.path, f"{error.reason}; {suggestion}"))
        return cls(
            "refused",
            (line,),
            {"path": error.path, "reason": error.reason, "suggestion": suggestion},
        )

    @property
    def is_refusal(self) -> bool:
        return self.status == "refused"

    def as_json(self) -> dict[str, object]:
        return {"status": self.status, **self.details}
