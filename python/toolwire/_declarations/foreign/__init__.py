"""Types that Pydantic or msgspec own.

Their schema is taken, and their validation has the last word. `fields` takes the hidden fields out
of a class's schema, `leaks` closes the ways around that, and `adoption` copies the result into our
document. `direct` lets the core build the instances.

Each library has a package, which is loaded only once one of its types has been met.
"""
