"""Keeping the application's credentials out of what a server answers.

The application also sends values that are no secrets, such as a version or a tenant. Hiding those
would spoil results, so a value is judged by its name. One of an unknown name counts as a secret.
"""

import re
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from html.entities import codepoint2name
from math import ceil
from typing import Any

REDACTED = "[redacted]"

_SHORTEST = 4
"""A shorter value cannot be told from ordinary text."""
_DISTINCTIVE = 8
"""A value of this length is unlikely to be in a response by chance."""

_CREDENTIAL_NAME = re.compile(
    r"auth(?!ors?$)|credential|jwt|key(?!word)|pass|pwd|secret|sess|sid$|sig$|signature|token"
)
_SETTING_NAME = re.compile(
    r"""(?x) ^(accept|content)(-|$) | ^(cache-control|connection|host|origin|referer)$
    | (   # Who is asking
          account|agent|author|company|email|org|organi[sz]ation|owner|project|team|tenant|user
          # Where
        | country|domain|env|environment|namespace|region|shop|site|store|workspace|zone
          # In what form
        | currency|embed|expand|fields|filter|format|include|lang|language|locale|mode|order
        | prefer|select|sort|status|type|units|version|view
      ) [-_]?(id|name|by)?$
    """
)
_WORD = re.compile(r"[A-Za-z0-9]+")


class Credentials:
    """The secrets of one request."""

    def __init__(self, key_names: Collection[str]) -> None:
        """`key_names` are the lower-case names of the keys of the document's security schemes."""
        self._key_names = key_names
        self._secrets: set[str] = set()
        self._suspects: set[str] = set()
        """Short values of unknown names. They are hidden in errors, where that spoils no data."""

    def add(self, name: str, value: str) -> None:
        """Notes a header, cookie or query parameter that the application has set."""
        name = name.lower()
        is_credential = name in self._key_names or _CREDENTIAL_NAME.search(name)
        if not is_credential and _SETTING_NAME.search(name):
            return
        for part in _parts_of(value):
            if len(part) < _SHORTEST:
                continue
            if is_credential or len(part) >= _DISTINCTIVE:
                self._secrets.add(part)
                self._secrets.update(_in_base64(part))
            else:
                self._suspects.add(part)

    def redact_error(self, message: str) -> str:
        pattern = _pattern(self._secrets | self._suspects, message)
        return pattern.sub(REDACTED, message) if pattern else message

    def redact(self, body: object) -> Any:
        """`body` is JSON data, text or bytes. It is returned as it is if it has no secret."""
        if not self._secrets:
            return body
        pattern = _pattern(self._secrets, str(body))
        return _without(pattern, body) if pattern else body


def _parts_of(value: str) -> Iterator[str]:
    """A value, and the parts of it that a server may echo alone."""
    yield value
    scheme, _, token = value.rpartition(" ")
    yield token
    yield from re.findall(r'="?([^\s",;=]{8,})', value)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            login = b64decode(token).decode()
            user, _, password = login.partition(":")
            yield from (login, password)
            # Many APIs take their key as the user's name, beside a blank or constant password.
            if len(password) < _SHORTEST or (len(user) > len(password) and "@" not in user):
                yield user


def _in_base64(secret: str) -> Iterator[str]:
    """What any base64 text holds that has `secret` in it, as a cursor or a JWT may.

    That depends on how many bytes come before it in its group of three.
    """
    content = secret.encode()
    for before in range(3):
        # A character is six bits. Those at the ends also depend on the secret's neighbours.
        start = ceil(8 * before / 6)
        end = 8 * (before + len(content)) // 6
        if end - start >= _DISTINCTIVE:
            for encode in (b64encode, urlsafe_b64encode):
                yield encode(bytes(before) + content)[start:end].decode()


def _pattern(secrets: set[str], text: str) -> re.Pattern[str] | None:
    """Matches those secrets that `text` may hold; None if it surely holds none.

    Few responses hold one, and a pattern costs far more to compile than a word to find.
    """
    folded = text.lower()
    echoed = []
    for secret in secrets:
        if all(word.lower() in folded for word in _WORD.findall(secret)):
            echoed.append(secret)
    if not echoed:
        return None
    echoed.sort(key=len, reverse=True)
    return re.compile("|".join(map(_spellings, echoed)), re.IGNORECASE)


def _spellings(secret: str) -> str:
    pattern = "".join(map(_escapes, secret))
    if len(secret) >= _DISTINCTIVE and not secret.isdigit():
        return pattern
    # Not inside a word or a number. An escape such as `%3D` is no part of one.
    return rf"(?:(?<![a-z0-9])|(?<=%[0-9a-f]{{2}})|(?<=%25[0-9a-f]{{2}})){pattern}(?![a-z0-9])"


def _escapes(character: str) -> str:
    """Matches a character as it is, and as a URL, JSON or HTML escapes it."""
    if _WORD.fullmatch(character):
        return character
    code = ord(character)
    forms = [
        # A URL inside a URL is encoded once more.
        "".join(f"%(?:25){{0,3}}{byte:02x}" for byte in character.encode()),
        rf"\\{{1,4}}u{code:04x}",
        f"&#0*{code};",
        f"&#x0*{code:x};",
    ]
    if code in codepoint2name:
        forms.append(f"&{codepoint2name[code]};")
    if character in " +":  # A form writes one for the other.
        forms.append("[ +]|%(?:25){0,3}2b")
    forms.append(rf"\\{{0,7}}{re.escape(character)}")  # JSON inside JSON doubles the backslash.
    return f"(?:{'|'.join(forms)})"


def _without(pattern: re.Pattern[str], value: object) -> Any:
    if isinstance(value, str):
        return pattern.sub(REDACTED, value)
    if isinstance(value, dict):
        return {_without(pattern, key): _without(pattern, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(pattern, item) for item in value]
    if isinstance(value, bytes):
        return pattern.sub(REDACTED, value.decode("latin-1")).encode("latin-1")
    if type(value) in (int, float, Decimal) and pattern.search(str(value)):
        return REDACTED
    return value
