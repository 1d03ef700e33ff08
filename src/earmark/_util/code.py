"""Digests of source code, which change with its tokens, but not with its comments, docstrings or error messages."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from earmark._util.digests import content_digest, digest, file_stat

PACKAGE = Path(__file__).parents[1]
# The standard `tokenize` and `ast` give other results on other versions of Python.
_STRING = (
    r"""[rRbBfFuU]{0,2}(?:"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
)
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*|\\\n|\n[ \t]*|\w+|\S", re.DOTALL)


def code_digest(path: Path, helpers: tuple[str, ...] = ()) -> str:
    """Return the digest of a module or package, and of the modules that it imports whose names start as `helpers` do.

    A package's data files count too. Its `assets.py` does not: what that fetches counts by its content.
    A user's module includes those beside it that it imports.
    """
    digests, waiting = {}, [path]
    while waiting:
        if (current := waiting.pop()) in digests:
            continue
        if current.is_dir():
            entries = (entry for entry in current.iterdir() if not entry.name.startswith((".", "__pycache__")))
            waiting += (entry for entry in entries if entry.suffix != ".md")
        elif current.suffix != ".py":
            digests[current] = content_digest(current)
        elif current == path or current.name != "assets.py":
            digests[current], imported = _read(current, file_stat(current))
            waiting += filter(None, (_module_file(name) for name in imported if name.startswith(helpers)))
            if not current.is_relative_to(PACKAGE):
                waiting += filter(None, (_sibling(current, name.partition(".")[0]) for name in imported))
    return digest(sorted(digests.values()))


def imports_digest(script: Path) -> str:
    """Return the digest of a script, of every module of earmark's that it imports at any depth, and of their templates.

    `errors` is left out, as it only words messages.
    """
    digests, waiting = {}, [script]
    while waiting:
        if (file := waiting.pop()) not in digests:
            digests[file], imported = _read(file, file_stat(file))
            waiting += filter(None, map(_own_file, imported))
    folders = {file.parent / name for file in digests for name in ("templates", "static")}
    return digest(sorted([*digests.values(), *map(content_digest, filter(Path.is_dir, folders))]))


@cache
def _own_file(name: str) -> Path | None:
    if not name.startswith("earmark.") or name == "earmark.errors":
        return None
    return _module_file(name) or _module_file(f"{name}.__init__")


def _module_file(name: str) -> Path | None:
    file = PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py")
    return file if file.is_file() else None


def _sibling(file: Path, name: str) -> Path | None:
    module, package = file.parent / f"{name}.py", file.parent / name
    return package if name and (package / "__init__.py").is_file() else module if module.is_file() else None


@cache
def _read(file: Path, stat: object) -> tuple[str, list[str]]:
    """Return the digest of a file's statements, and the full names of what it imports. `stat` keys the cache."""
    statements, imported = [], []
    for indent, tokens in _statements(file.read_text(encoding="utf-8-sig", errors="replace")):
        if tokens[0] == "from" and "import" in tokens:
            module = "".join(tokens[1 : tokens.index("import")])
            imported += [module, *(f"{module}.{name}" for name in tokens[tokens.index("import") + 1 :])]
        elif tokens[0] == "import":
            imported += (name.partition(" as ")[0].replace(" ", "") for name in " ".join(tokens[1:]).split(","))
        code = [token for token in tokens if not token.endswith(("'", '"'))]
        if code:  # else a docstring
            statements.append([indent, code if tokens[0] == "raise" else tokens])
    return digest(statements), imported


def _statements(source: str) -> Iterator[tuple[int, list[str]]]:
    indent, depth = 0, 0
    tokens: list[str] = []
    for token in _TOKEN.findall(source + "\n"):
        if token[0] == "\n" and not depth:
            if tokens:
                yield indent, tokens
            indent, tokens = len(token) - 1, []
        elif token[0] not in "\n#\\":
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
            tokens.append(token)
