"""All that imports msgspec to read a declaration. Start at `reader`."""
