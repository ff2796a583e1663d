"""All that imports Pydantic to read a declaration. Start at `reader`."""
