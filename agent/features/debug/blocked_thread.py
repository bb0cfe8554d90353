"""Reaches the frames of a blocked Python thread, which debugpy can list but not evaluate in."""

from common.rpc import Json

LIST_LOCALS = (
    "chr(10).join('  %s = %s' % (name, __import__('reprlib').repr(value))"
    " for name, value in locals().items() if not name.startswith('__'))"
)


def in_frame(expression: str, thread_name: str, frames: list[Json], frame: Json) -> str:
    """An expression to evaluate outside any frame, which gives the value that `expression` has in that one."""
    place = (frame["name"], frame["line"])
    recursion = sum((above["name"], above["line"]) == place for above in frames[: frames.index(frame)])
    # Unpacking fails, as it should, where several threads share the name.
    thread = (
        f"(lambda only: only)(*[t.ident for t in __import__('threading').enumerate() if t.name == {thread_name!r}])"
    )
    stack = f"__import__('traceback').walk_stack(__import__('sys')._current_frames()[{thread}])"
    found = f"[f for f, line in {stack} if (f.f_code.co_name, line) == {place!r}][{recursion}]"
    return f"(lambda f: eval({expression!r}, dict(f.f_globals, **f.f_locals), dict(f.f_locals)))({found})"
