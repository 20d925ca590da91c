"""Every function, test and command that docs/paper-to-code.md names exists."""

import ast
import re
import shlex
from importlib.util import find_spec

import pytest
from project import ROOT

from pca2vae.cli import build_parser
from pca2vae.support.settings import compose

DOCS = ROOT / "docs"
PAGE = (DOCS / "paper-to-code.md").read_text(encoding="utf-8")
LINK_TO_A_DEFINITION = re.compile(r"\[`(?!\w+\.py`)([\w.]+)`\]\(([^)]+\.py)\)")
MENTIONED = set(re.findall(r"(?<!\[)`((?:pca2vae|python|make|dvc|pytest)\b[^`]*)`", PAGE))
IN_THE_INTRODUCTION = {"pca2vae explain", "pytest -k NAME", "dvc repro"}  # not whole commands
COMMANDS = sorted(MENTIONED - IN_THE_INTRODUCTION)

# The paper's numbered sections, without those that only introduce their subsections.
SECTIONS = """1 2 3.1 3.2 3.3.1 3.3.2 3.4 3.5 3.5.1 3.5.2 3.6 3.7 3.8 3.9.1 3.9.2
4 4.1 4.2 4.3 4.4 4.4.1 4.4.2 4.5 4.6.1 4.6.2 5.1 5.2 5.3 5.4 5.5 5.6 5.6.1 5.6.2
6 6.1 6.2 6.3 7.1 7.2 7.3 7.4 8"""


def definitions(path):
    """The functions and classes of a Python file, and its methods as Class.method."""
    names = set()
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        if isinstance(node, ast.ClassDef):
            methods = [child for child in node.body if isinstance(child, ast.FunctionDef)]
            names.update(f"{node.name}.{method.name}" for method in methods)
    return names


def undefined_names(text, folder):
    """The names that a page links to files which do not define them."""
    links = LINK_TO_A_DEFINITION.findall(text)
    assert links
    return [name for name, target in links if name not in definitions(folder / target)]


@pytest.mark.parametrize(
    "page", [DOCS / "paper-to-code.md", ROOT / "README.md"], ids=lambda p: p.name
)
def test_every_linked_function_and_test_is_defined_in_its_file(page):
    assert undefined_names(page.read_text(encoding="utf-8"), page.parent) == []


@pytest.mark.parametrize(
    ("function", "reported"),
    [("reparameterize", "reparameterize"), ("loss", "VAE.loss")],
)
def test_a_renamed_function_is_reported(tmp_path, function, reported):
    source = (ROOT / "src/pca2vae/models/vae.py").read_text(encoding="utf-8")
    renamed = source.replace(f"def {function}(", "def renamed(")
    (tmp_path / "vae.py").write_text(renamed, encoding="utf-8")
    page = PAGE.replace("../src/pca2vae/models/vae.py", str(tmp_path / "vae.py"))
    assert set(undefined_names(page, DOCS)) == {reported}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_exists(command):
    match shlex.split(command):
        case ["pca2vae", *arguments]:
            assert build_parser().parse_args(arguments).command == arguments[0]
        case ["python", "-m", "pca2vae.job", *overrides]:
            assert "model" in compose(overrides)  # Hydra refuses a setting that does not exist
        case ["python", "-m", module]:
            assert find_spec(module) is not None
        case ["python", script, benchmark]:
            assert benchmark in definitions(ROOT / script)
        case ["make", *targets]:
            rules = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
            assert set(targets) <= set(rules)
        case ["pytest", "-k", test]:
            assert f"[`{test}`]" in PAGE
        case _:
            pytest.fail(f"no check for the command {command}")


def test_every_section_has_its_code_test_and_command_or_a_reason_for_none():
    numbers = set()
    for entry in PAGE.split("\n### ")[1:]:
        leading_numbers = re.match(r"[\d., ]*", entry).group()
        numbers.update(leading_numbers.replace(",", " ").split())
        labels = re.findall(r"^- ([\w ]+):", entry, re.MULTILINE)
        assert labels[:3] in (["Code", "Test", "Run"], ["No code"]), entry
    assert numbers == set(SECTIONS.split())
