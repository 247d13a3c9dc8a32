"""Every import, command, option and keyword in the released manual still works."""

import ast
import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest

from lungworkup.cli import main

ROOT = Path(__file__).parents[2]
RELEASED = json.loads(Path(__file__).with_name("released-0.2.0.json").read_text(encoding="utf-8"))
IN_THE_CORE = {module: names for module, names in RELEASED["imports"].items() if module.startswith("lungworkup")}
IN_SLICER = {module: names for module, names in RELEASED["imports"].items() if module not in IN_THE_CORE}


@pytest.mark.parametrize(("module", "names"), IN_THE_CORE.items(), ids=list(IN_THE_CORE))
def test_the_cores_imports_work(module, names):
    imported = {}
    exec(f"from {module} import {', '.join(names.split())}", imported)
    assert imported.keys() >= set(names.split())


@pytest.mark.parametrize(("module", "names"), IN_SLICER.items(), ids=list(IN_SLICER))
def test_slicers_modules_have_their_names(module, names):
    """They are read and not imported, since that takes the application."""
    path = module.replace(".", "/")
    (source,) = (
        file
        for folder in ("", "NoduleRisk", "PleuraFindings", "BoneMetSeg")
        for file in (ROOT / folder / f"{path}.py", ROOT / folder / path / "__init__.py")
        if file.is_file()
    )
    defined = {file.stem for file in source.parent.glob("*.py")} if source.stem == "__init__" else set()
    for statement in ast.parse(source.read_bytes()).body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            defined.add(statement.name)
        elif isinstance(statement, ast.ImportFrom):
            defined |= {alias.asname or alias.name for alias in statement.names}
    assert defined >= set(names.split())


@pytest.mark.parametrize(("command", "options"), RELEASED["commands"].items(), ids=list(RELEASED["commands"]))
def test_commands_have_their_options(command, options, capsys):
    with pytest.raises(SystemExit) as finished:
        main([*command.split(), "--help"])
    assert finished.value.code == 0
    assert set(re.findall(r"--\w[\w-]*", capsys.readouterr().out)) >= set(options.split())


@pytest.mark.parametrize(("function", "parameters"), RELEASED["parameters"].items(), ids=list(RELEASED["parameters"]))
def test_functions_take_their_arguments(function, parameters):
    positional, keywords = (names.split() for names in parameters.split("*"))
    signature = inspect.signature(pkgutil.resolve_name(function))
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(keywords))
