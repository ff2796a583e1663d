"""A Griffe extension that puts the stub's overloaded functions into the reference."""

import griffe


class StubOverloads(griffe.Extension):
    """A stub has no implementation after its overloads, so Griffe sees no function there."""

    def on_module_members(self, *, mod: griffe.Module, **_: object) -> None:
        for name, overloads in mod.overloads.items():
            if overloads and name not in mod.members:
                # The first overload has the docstring, and the last takes every argument.
                overloads[-1].docstring = overloads[0].docstring
                mod.set_member(name, overloads[-1])
