"""One model of a record: its fields, with their types, aliases, defaults and marks.

A record is a class of any supported library, a table, or the parameters of a function. Each library
is read by the module of its name, and no other module touches that library's private names.
"""

from toolwire._records.annotations import is_subclass, is_union, unwrap
from toolwire._records.functions import return_hint, signature_of, underlying
from toolwire._records.injected import supplier_of, takes_meta
from toolwire._records.model import UNSTATED, Field, Record, name_of
from toolwire._records.reading import (
    attribute_of,
    fields_of,
    hidden_within,
    is_record,
    record_of,
    records_within,
)

__all__ = [
    "UNSTATED",
    "Field",
    "Record",
    "attribute_of",
    "fields_of",
    "hidden_within",
    "is_record",
    "is_subclass",
    "is_union",
    "name_of",
    "record_of",
    "records_within",
    "return_hint",
    "signature_of",
    "supplier_of",
    "takes_meta",
    "underlying",
    "unwrap",
]
