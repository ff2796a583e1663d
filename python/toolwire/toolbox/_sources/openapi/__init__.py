"""HTTP operations as handlers: from a document to tool schemas, and from a call to a request."""
