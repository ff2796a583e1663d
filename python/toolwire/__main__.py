"""Runs the `toolwire` command as `python -m toolwire`."""

from toolwire._cli import main

if __name__ == "__main__":
    main(prog_name="toolwire")
