"""Where tools come from. The toolbox knows each source only as a `Handler`."""
