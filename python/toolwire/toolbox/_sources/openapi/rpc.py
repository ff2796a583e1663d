"""An OpenAPI document as a module."""

from functools import partial
from typing import TYPE_CHECKING

from toolwire._extras import require
from toolwire.toolbox._modules import Module
from toolwire.toolbox._sources.openapi.document import Document, Source
from toolwire.toolbox._sources.openapi.limits import MAX_RESPONSE_BYTES, TIMEOUT
from toolwire.toolbox._sources.openapi.method import RpcMethod, by_distinct_name, entries_of
from toolwire.toolbox._sources.openapi.schemas import Schemas

if TYPE_CHECKING:
    import httpx2


def rpc_module(
    source: Source,
    base_url: str | None = None,
    *,
    client: "httpx2.AsyncClient | None" = None,
    timeout: float | None = TIMEOUT,
    max_response_bytes: int = MAX_RESPONSE_BYTES,
) -> Module:
    """One async callable for each operation of an OpenAPI 2.0, 3.0 or 3.1 document, named by its operationId.

    Args:
        source: The document's data, or its path: JSON if the name ends in `.json`, else YAML.
        base_url: Replaces the document's servers, base path included. Defaults to the client's, if it has one.
        client: Sends the requests in place of the module's own pool. It stays yours to close.
        timeout: Seconds for a whole call, from connecting to the last byte.
        max_response_bytes: The largest response body, once decompressed.
    """
    require("httpx2", "openapi")
    from toolwire.toolbox._sources.openapi.exchange import Limits
    from toolwire.toolbox._sources.openapi.remote import Remote

    schemas = Schemas(Document(source))
    remote = Remote(schemas.document, base_url, client, Limits(timeout, max_response_bytes))
    methods = [(entry.name, RpcMethod(schemas, entry, partial(remote.send, entry))) for entry in entries_of(schemas)]
    return Module(by_distinct_name(methods), remote.lifespan)
