"""Types that Pydantic or msgspec own.

Their schema is taken, and their validation has the last word.

Each library's module imports it, and is loaded only once one of its types has been met.
"""
