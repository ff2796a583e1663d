"""Path templates: filling one in, and making sure that the result names no other operation."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import quote, unquote

from toolwire._errors import ToolError
from toolwire.toolbox._sources.openapi.entries import Entry

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
ANOTHER_OPERATION = "params: with these values the path belongs to another operation"

_FORMAT_SUFFIX = re.compile(r"\.(json|xml)$", re.IGNORECASE)


def fill(template: str, texts: Mapping[str, str]) -> str:
    """The path for `template`. `texts` has the percent-encoded value of each placeholder."""
    segments = []
    for part in template.removeprefix("/").split("/"):
        pieces = PLACEHOLDER.split(part)
        names = pieces[1::2]
        pieces[::2] = [quote(piece, safe="%:@!$&'()*+,;=") for piece in pieces[::2]]
        pieces[1::2] = [texts.get(name, "") for name in names]
        segment = "".join(pieces)
        if names and _leaves_its_place(unquote(segment)):
            raise ToolError(
                f'params.{names[0]}: a path value cannot be empty, or hold the segment "." or ".."'
            )
        segments.append(segment)
    return "/" + "/".join(segments)


class Paths:
    """The paths of all the operations of a document, whether or not they are tools.

    The server's router is unknown, so a path is read as the laxest routers read it: decoded, in any
    case, without spare slashes, and with or without a suffix such as `.json`.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = entries

    def check(self, entry: Entry, path: str) -> None:
        """Raises `ToolError` if the values in `path` make it the path of another operation."""
        if not PLACEHOLDER.search(entry.template):
            return
        # What also matches a meaningless value is this operation, or a more general one.
        expected = self._matching(entry.method, unquote(PLACEHOLDER.sub("\0", entry.template)))
        for reading in (path, unquote(path), _FORMAT_SUFFIX.sub("", unquote(path))):
            if self._matching(entry.method, reading) - expected:
                raise ToolError(ANOTHER_OPERATION)

    def _matching(self, method: str, path: str) -> set[tuple[str, ...]]:
        segments = _segments(path)
        # A path item that cannot be read may have any method, and most routers send HEAD to GET.
        methods = {method, "", "GET"} if method == "HEAD" else {method, ""}
        return {
            tuple(patterns)
            for other, patterns in self._by_length.get(len(segments), ())
            if other in methods and all(map(_fits, segments, patterns))
        }

    @cached_property
    def _by_length(self) -> Mapping[int, list[tuple[str, list[str]]]]:
        """The method and the segments of each operation, by the number of its segments."""
        by_length = defaultdict(list)
        for entry in self._entries:
            patterns = _segments(unquote(entry.template))
            by_length[len(patterns)].append((entry.method, patterns))
        return by_length


def _leaves_its_place(decoded: str) -> bool:
    """Encoding is no protection: a proxy may decode a path, and then resolve it."""
    steps = decoded.split("/")
    return not any(steps) or "." in steps or ".." in re.split(r"[/\\]", decoded)


def _segments(path: str) -> list[str]:
    return [segment for segment in path.lower().split("/") if segment]


def _fits(segment: str, template: str) -> bool:
    if "{" not in template:
        return segment == template
    return fnmatchcase(segment, PLACEHOLDER.sub("?*", glob.escape(template)))
