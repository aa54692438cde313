import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.run_notebooks import main, read

EXPLORER = "from amdgpu_ra.views.explorer import OccupancyExplorer\nOccupancyExplorer()"


def chapter(folder, name, *code):
    cells = [new_markdown_cell(f"# {name[:2]}. {name[3:]}"), *map(new_code_cell, code)]
    nbformat.write(new_notebook(cells=cells), folder / f"{name}.ipynb")
    return folder / f"{name}.ipynb"


def test_a_widget_is_stored_as_a_picture_and_a_summary_and_no_state(tmp_path):
    path = chapter(tmp_path, "01_a", EXPLORER)
    assert main([], tmp_path) == 0
    notebook = read(path)
    (output,) = notebook.cells[1].outputs
    assert set(output.data) == {"image/png", "text/plain"}
    assert "5 waves per SIMD, limited by VGPRs" in output.data["text/plain"]
    assert "widgets" not in notebook.metadata
    assert not notebook.cells[1].metadata


def test_a_failing_chapter_is_left_as_it_was(tmp_path, capsys):
    path = chapter(tmp_path, "01_a", "1 / 0")
    before = path.read_bytes()
    assert main(["1"], tmp_path) == 1
    assert path.read_bytes() == before
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_links_and_tags_follow_the_files_and_a_second_pass_changes_nothing(tmp_path):
    chapter(tmp_path, "01_a")
    path = chapter(tmp_path, "04_b", "x = ...", 'check("04.x", x)')
    chapter(tmp_path, "09_c")
    main(["--links"], tmp_path)
    _, answer, check, links = read(path).cells
    assert answer.metadata == {"exercise": "04.x", "tags": ["answer"]}
    assert check.metadata == {"exercise": "04.x", "tags": ["check"]}
    assert links.source == (
        "[← 01. a](01_a.ipynb) · [Contents](contents.ipynb) · [Glossary](glossary.ipynb) · "
        "[Reference](reference.ipynb) · [09. c →](09_c.ipynb)"
    )
    assert "[04. b](04_b.ipynb)" in read(tmp_path / "contents.ipynb").cells[-1].source
    before = path.read_bytes()
    main(["--links"], tmp_path)
    assert path.read_bytes() == before


def test_an_unknown_chapter_is_refused(tmp_path):
    with pytest.raises(SystemExit):
        main(["07"], tmp_path)


def test_the_glossary_follows_a_definition_to_its_section(tmp_path):
    def page(name, text):
        nbformat.write(new_notebook(cells=[new_markdown_cell(text)]), tmp_path / f"{name}.ipynb")

    page("glossary", "| **Victim** | It loses. | [09](gone.ipynb) |\n| **Pass** | A step. | |")
    page("02_a", "# 02. a\n\nA victim.\n\n## Who `loses`?\n\nThe **victims** of **passes**.")
    main(["--links"], tmp_path)
    assert read(tmp_path / "glossary.ipynb").cells[0].source.splitlines() == [
        "| **Victim** | It loses. | [02](02_a.ipynb#Who-loses?) |",
        "| **Pass** | A step. | [02](02_a.ipynb#Who-loses?) |",
    ]
