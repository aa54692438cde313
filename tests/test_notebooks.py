"""The rules of docs/authoring.md that can be checked without running a chapter."""

import re
from copy import deepcopy

import pytest

from amdgpu_ra.course import catalogue
from amdgpu_ra.course.exercise import Exercise
from amdgpu_ra.course.quizzes import Quiz
from tools.run_notebooks import CHECK, NOTEBOOKS, chapters, normalise, read

CHAPTERS = chapters(NOTEBOOKS)
CLOSING = ["What to remember", "Where this model differs", "In LLVM's source"]
MAX_CELL_LINES = 40
MAX_BYTES = 1_200_000

each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.name[:2])
each_notebook = pytest.mark.parametrize(
    "path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem.split("_")[0]
)


def cells(path, kind):
    return [cell for cell in read(path).cells if cell.cell_type == kind]


def text(path, kind):
    return "\n".join(cell.source for cell in cells(path, kind))


@each_notebook
def test_is_in_normal_form_with_current_links(path):
    stored = read(path)
    normal = deepcopy(stored)
    normalise(normal, path)
    assert normal == stored, "run `python tools/run_notebooks.py --links`"


@each_chapter
def test_has_the_chapter_frame(path):
    assert read(path).cells[0].source.startswith(f"# {path.name[:2]}. ")
    headings = re.findall(r"(?m)^## (.*)", text(path, "markdown"))
    assert headings[-3:] == CLOSING


@each_chapter
def test_was_run_from_top_to_bottom_without_errors_or_warnings(path):
    code = cells(path, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        for output in cell.outputs:
            assert output.output_type != "error", cell.source
            assert output.get("name") != "stderr", cell.source


@each_chapter
def test_no_cell_escapes_nbval(path):
    assert "NBVAL_" not in text(path, "code")
    for cell in cells(path, "code"):
        tags = cell.metadata.get("tags", [])
        assert not [tag for tag in tags if re.match("nbval|raises|skip", tag)]
        for output in cell.outputs:
            summary = output.get("data", {}).get("text/plain", "")
            assert not re.search(r" at 0x|^<Figure size|^<IPython|^\w+\(children=", summary)


@each_chapter
def test_outputs_show_when_untrusted_and_under_any_pandas(path):
    for cell in cells(path, "code"):
        for output in cell.outputs:
            data = output.get("data", {})
            assert set(data) <= {"text/plain", "text/html", "image/png"}, cell.source
            assert not re.search("<(script|style|svg)", data.get("text/html", "")), cell.source
            numpy_repr = r"dtype[:=]|np\.(u?int|float|str|bool)\w*\("
            assert not re.search(numpy_repr, data.get("text/plain", "")), cell.source


@each_chapter
def test_cells_are_short_and_the_file_is_small(path):
    for cell in cells(path, "code"):
        assert 0 < len(cell.source.splitlines()) <= MAX_CELL_LINES, cell.source
    assert path.stat().st_size <= MAX_BYTES


@each_chapter
def test_dollar_signs_in_prose_are_not_read_as_mathematics(path):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text(path, "markdown"))
    assert not re.findall(r"\$(?:[sva]gpr|exec|scc|vcc|m0)\w*", prose)


@each_chapter
def test_asks_each_of_its_quizzes_once(path):
    asked = re.findall(r'(?m)^quiz\("(.*?)"\)', text(path, "code"))
    assert sorted(asked) == sorted(catalogue.of_chapter(path.name[:2], Quiz))
    assert len(asked) >= 3


@each_chapter
def test_sets_each_of_its_exercises_once_and_leaves_it_blank(path):
    notebook, names = read(path), []
    for above, cell in zip(notebook.cells, notebook.cells[1:], strict=False):
        if cell.cell_type == "code" and (call := CHECK.search(cell.source)):
            name, variable = call[1], call[1][3:]
            names.append(name)
            assert cell.source == f'check("{name}", {variable})'
            assert above.cell_type == "code"
            assert re.search(rf"(?m)^(def )?{variable}\b", above.source)
            assert "Not attempted" in cell.outputs[0].data["text/plain"]
    assert sorted(names) == sorted(catalogue.of_chapter(path.name[:2], Exercise))
    assert len(names) >= 3 or path.name.startswith("00")
