import ast
import subprocess
import sys
from pathlib import Path

import anneal

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"core"},
    {"schedules"},
    {"states"},
    {"landscapes", "spins", "tours"},
    {"files", "moves", "objective"},
    {"result", "sampling"},
    {"annealer"},
    {"comparison", "dimod", "saving", "scanning", "scipy_adapter", "testing"},
    {"plots"},
    {"command"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}


def imports(package):
    """Each import as (file, dotted name, whether it runs when the file is loaded)."""
    for file in (ROOT / package).rglob("*.py"):
        tree = ast.parse(file.read_text("utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield (
                        file.relative_to(ROOT),
                        (prefix + alias.name).split("."),
                        node in tree.body,
                    )


def test_imports_run_one_way():
    upward = []
    for file, (package, *names), at_load in imports("anneal"):
        assert package != "problems", file
        user = Path(file.parts[1]).stem
        if package != "anneal" or names[:1] == [user]:
            continue
        used = names[0] if names and names[0] in HEIGHT else "plots"  # a public name
        draws_on_request = names[:1] == ["plots"] and not at_load and user != "core"
        if HEIGHT[used] >= HEIGHT[user] and not draws_on_request:
            upward.append(f"{file} imports {'.'.join(names)}")
    assert upward == []


def test_problems_uses_only_public_names():
    used = {tuple(names) for _, (package, *names), _ in imports("problems") if package == "anneal"}
    assert used
    assert [names for names in used if names and names[0] not in anneal.__all__] == []


def test_no_public_name_loads_an_optional_or_slow_library():
    code = (
        "import sys; from anneal import *; from problems import *; print(*{'matplotlib', 'dimod', "
        "'arviz', 'dask', 'distributed', 'scipy.stats', 'joblib', 'tqdm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
