"""The routes of a FastAPI app as handlers, run in this process. It builds on `openapi/`."""
