"""An OpenAPI document as a module."""

from functools import partial
from typing import TYPE_CHECKING

from toolwire.extras import require
from toolwire.toolbox._modules import Module
from toolwire.toolbox._sources.openapi.document import Document, DocumentLike
from toolwire.toolbox._sources.openapi.entries import entries_of
from toolwire.toolbox._sources.openapi.files import FilePath
from toolwire.toolbox._sources.openapi.messages import MAX_RESPONSE_BYTES, TIMEOUT, Limits
from toolwire.toolbox._sources.openapi.method import RpcMethod, by_distinct_name
from toolwire.toolbox._sources.openapi.paths import Paths
from toolwire.toolbox._sources.openapi.schemas import Schemas

if TYPE_CHECKING:
    import httpx2


def rpc_module(
    source: DocumentLike,
    base_url: str | None = None,
    *,
    client: "httpx2.AsyncClient | None" = None,
    timeout: float | None = TIMEOUT,
    max_response_bytes: int = MAX_RESPONSE_BYTES,
    root: FilePath | None = None,
    include_undescribed: bool = False,
) -> Module:
    """One async callable for each operation of an OpenAPI 2.0 to 3.2 document.

    Each is named by its `operationId`, or else by its method and path.

    Args:
        source: The document's data, its JSON or YAML as `bytes`, or its path. A file whose name
            ends in `.json` must be JSON.
        base_url: Replaces the document's servers, base path included. Defaults to the client's, if
            it has one.
        client: Sends the requests in place of the module's own pool. It stays yours to close.
        timeout: Seconds for a whole call, from connecting to the last byte.
        max_response_bytes: The largest response body, once decompressed.
        root: The folder whose files a `$ref` may reach. Without it, no other file is read.
        include_undescribed: Also offer the operations that have no summary or description. Each is
            described by its path item, or else by its name, method and path.

    Returns:
        A module for `create_llm_tools`. `async with` on it closes its connections.

    Raises:
        SchemaError: The source is no OpenAPI document, or is too large. A fault in one operation
            is not raised: it is in `toolbox.skipped`.
        OSError: The file cannot be read.
        ValueError: `base_url` is no HTTP URL, or `root` is no folder.
    """
    require("httpx2", "openapi")
    from toolwire.toolbox._sources.openapi.remote import Remote

    document = Document(source, root)
    schemas = Schemas(document)
    entries = entries_of(document)
    limits = Limits(timeout, max_response_bytes)
    remote = Remote(document, Paths(entries), base_url, client, limits)
    methods = []
    for entry in entries:
        operation = entry.operation(include_undescribed=include_undescribed)
        method = RpcMethod(schemas, entry, operation, partial(remote.send, entry))
        methods.append((entry.name, method))
    return Module(by_distinct_name(methods), remote.lifespan)
