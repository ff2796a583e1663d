"""Stored pickles look for `ToolError` here."""

from toolwire._errors import ToolError as ToolError
