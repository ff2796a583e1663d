"""Where tools come from. The toolbox knows each only as a `Source` that gives a `Handler`."""
