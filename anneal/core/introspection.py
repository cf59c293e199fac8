"""What a function consists of: its syntax tree, and the objects that it refers to."""

import ast
import dis
import functools
import inspect
import sys
import sysconfig
import tokenize
from collections.abc import Iterator
from types import CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any

type FunctionNode = ast.FunctionDef | ast.Lambda

_LIBRARY_DIRECTORIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_INTERNAL_PACKAGES = ("anneal", "problems")


def get_package(definition: Any) -> str:
    """The top-level package of a function or a class."""
    return (definition.__module__ or "").partition(".")[0]


def is_internal(definition: Any) -> bool:
    """Whether a function or a class belongs to this project."""
    return get_package(definition) in _INTERNAL_PACKAGES


def is_user_defined(definition: Any) -> bool:
    """Whether a function, class or module belongs neither to this project nor to a library."""
    module = definition.__name__ if isinstance(definition, ModuleType) else definition.__module__
    module = module or ""
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    is_library = module in sys.builtin_module_names or path.startswith(_LIBRARY_DIRECTORIES)
    is_ours = module.partition(".")[0] in _INTERNAL_PACKAGES
    return module == "__main__" or not (is_library or is_ours)


def is_code(item: object) -> bool:
    """Whether `item` is a function, a method, a wrapper of either, or a non-builtin class."""
    if isinstance(item, type):
        return item.__module__ != "builtins"
    return isinstance(item, FunctionType | MethodType | functools.partial) or (
        callable(item) and hasattr(type(item), "__get__") and hasattr(item, "__wrapped__")
    )


def get_closure(function: FunctionType) -> dict[str, Any]:
    """The free variables of `function` that have a value."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue
    return values


def get_global(function: FunctionType, name: str) -> Any:
    """The global `name` of `function`, or None. A lazy import is resolved."""
    value = function.__globals__.get(name)
    try:
        return value.resolve() if isinstance(value, LazyImportType) else value
    except ImportError:  # an optional dependency, in a branch that is not taken
        return None


def iter_references(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Each closure cell, global and module attribute that `function` reads, with its name."""
    yield from get_closure(function).items()
    for name, *attributes in _list_global_paths(function.__code__):
        yield name, (value := get_global(function, name))
        for attribute in attributes:
            if not isinstance(value, ModuleType):
                break
            yield (name := f"{name}.{attribute}"), (value := getattr(value, attribute, None))


@functools.lru_cache(maxsize=4096)
def _list_global_paths(root: CodeType) -> list[list[str]]:
    """Each load of a global in `root` and its nested code, with the attributes loaded from it."""
    paths: list[list[str]] = []
    codes = [root]
    for code in codes:
        codes += [const for const in code.co_consts if isinstance(const, CodeType)]
        path: list[str] = []
        for instruction in dis.get_instructions(code):
            if instruction.opname == "LOAD_GLOBAL":
                paths.append(path := [instruction.argval])
            elif instruction.opname == "LOAD_ATTR":
                path.append(instruction.argval)
            elif instruction.opname != "EXTENDED_ARG":
                path = []
    return paths


def parse_function(code: CodeType) -> FunctionNode | None:
    """The syntax tree of `code`, or None if its source is not available."""
    try:
        candidates = _index_functions("".join(inspect.findsource(code)[0]))
    except OSError, SyntaxError, tokenize.TokenError:
        return None
    nodes = candidates.get((code.co_name, code.co_firstlineno), [])
    if len(nodes) < 2:
        return next(iter(nodes), None)
    # Of several lambdas on one line, the innermost whose body contains every instruction.
    ends = [(line, end) for _, line, start, end in code.co_positions() if line and start != end]
    for node in reversed(nodes):
        body = node.body if isinstance(node, ast.Lambda) else node
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        if ends and all(first < end <= last for end in ends):
            return node
    return None


@functools.lru_cache(maxsize=32)
def _index_functions(source: str) -> dict[tuple[str, int], list[FunctionNode]]:
    """The functions of a module by name and first line, outer ones first, without docstrings."""
    index: dict[tuple[str, int], list[FunctionNode]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Lambda):
            index.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            first_line = (node.decorator_list[0] if node.decorator_list else node).lineno
            index.setdefault((node.name, first_line), []).append(node)
            node.body = node.body[ast.get_docstring(node) is not None :]
    return index
