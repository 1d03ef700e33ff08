"""Fingerprints of code, which change with its meaning and not with its comments or layout."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from earmark._util.digests import digest

PACKAGE = Path(__file__).parent


def module_file(name: str) -> Path:
    """Return the file that would hold one of the package's modules, such as `earmark.audio.decode`."""
    path = PACKAGE.joinpath(*name.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def code_fingerprint(file: Path) -> str:
    """Return the digest of the syntax trees of a file and of every module of the package that it imports."""
    trees, waiting = {}, [file]
    while waiting:
        current = waiting.pop()
        if current not in trees:
            trees[current], imported = _read(current)
            waiting += imported
    return digest(sorted(trees.values()))


def own_code_fingerprint(file: Path) -> str:
    """Return a digest of one file's code alone, without the modules that it imports."""
    return digest(ast.unparse(_parse(file)))


def _parse(file: Path) -> ast.Module:
    tree = ast.parse(file.read_bytes())
    for node in _statements(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


@cache
def _read(file: Path) -> tuple[str, list[Path]]:
    tree = _parse(file)
    imported = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    files = [module_file(name) for name in imported if name.startswith("earmark.")]
    return digest(ast.dump(tree)), [file for file in files if file.is_file()]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)
