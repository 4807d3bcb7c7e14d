"""Describes a function or a class in Markdown, from its signature and its docstrings."""

import ast
import inspect
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

_MAX_SIGNATURE_LENGTH = 90


def describe(documented: Any, members: Sequence[str] | None = None) -> Iterator[str]:
    """Blocks of Markdown. A class shows `members`, or else all the public ones that it defines."""
    definition = _definition(documented)
    yield f"### `{documented.__name__}`"
    if isinstance(definition, ast.FunctionDef):
        yield _signature(definition)
    yield ast.get_docstring(definition) or ""
    if not inspect.isclass(documented):
        return
    described = _members(definition)
    if members is None:
        members = [name for name in described if not name.startswith("_") or name == "__call__"]
    for base in documented.__mro__[1:]:
        if base.__module__.startswith("phonotope."):
            described = _members(_definition(base)) | described
    for name in members:
        yield f"#### `{documented.__name__}.{name}`"
        yield from described[name]


def _definition(documented: Any) -> ast.FunctionDef | ast.ClassDef:
    """The docstring of an attribute exists only in the source."""
    return next(
        node
        for node in _parsed(inspect.getfile(inspect.unwrap(documented))).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == documented.__name__
    )


@cache
def _parsed(path: str) -> ast.Module:
    return ast.parse(Path(path).read_text("utf-8"))


def _members(definition: ast.FunctionDef | ast.ClassDef) -> dict[str, list[str]]:
    """The blocks that describe each method and attribute, in the order of the source."""
    members: dict[str, list[str]] = {}
    for node, following in pairwise([*definition.body, None]):
        if isinstance(node, ast.FunctionDef):
            is_property = any(
                "property" in ast.unparse(decorator) for decorator in node.decorator_list
            )
            signature = "" if is_property else _signature(node)
            members.setdefault(node.name, [signature, ast.get_docstring(node) or ""])
        elif isinstance(node, ast.AnnAssign):
            members[ast.unparse(node.target)] = [_declaration(node), _string_in(following)]
    return members


def _declaration(attribute: ast.AnnAssign) -> str:
    declaration = ast.unparse(attribute.annotation)
    if isinstance(attribute.value, ast.Constant):
        declaration += f" = {ast.unparse(attribute.value)}"
    return f"`{declaration}`"


def _string_in(statement: ast.stmt | None) -> str:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return inspect.cleandoc(str(statement.value.value))
    return ""


def _signature(function: ast.FunctionDef) -> str:
    """Without types, since the docstrings give shapes and units."""
    arguments = function.args
    positional = [argument.arg for argument in arguments.posonlyargs + arguments.args]
    required = [None] * (len(positional) - len(arguments.defaults))
    words = list(map(_with_default, positional, required + arguments.defaults))
    if arguments.vararg:
        words.append(f"*{arguments.vararg.arg}")
    elif arguments.kwonlyargs:
        words.append("*")
    keywords = [argument.arg for argument in arguments.kwonlyargs]
    words += map(_with_default, keywords, arguments.kw_defaults)
    if arguments.kwarg:
        words.append(f"**{arguments.kwarg.arg}")
    words = [word for word in words if word not in ("self", "cls")]
    signature = f"{function.name}({', '.join(words)})"
    if len(signature) > _MAX_SIGNATURE_LENGTH:
        signature = "\n".join([f"{function.name}(", *(f"    {word}," for word in words), ")"])
    return f"```python\n{signature}\n```"


def _with_default(name: str, default: ast.expr | None) -> str:
    return name if default is None else f"{name}={ast.unparse(default)}"
