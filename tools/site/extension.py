"""What Sphinx lacks for this book: MIR in code cells, and mathematics without a script."""

import re
from collections.abc import Iterator
from dataclasses import is_dataclass
from textwrap import dedent, indent
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Text
from sphinx.application import Sphinx

_MIR_TOKENS = {
    r";.*": Comment,
    r"^%%mir.*": Keyword,
    r"[%$][\w.]+": Name.Variable,
    r"\b[A-Z][A-Z0-9_]\w+": Name.Function,
    r"\b\d+\b": Number,
    r"\w+|[\s\S]": Text,
}
_MIR = re.compile("|".join(f"({each})" for each in _MIR_TOKENS))


class CellLexer(PythonLexer):
    """Python, unless the cell starts with `%%mir`. Another magic's cell is plain text."""

    def get_tokens_unprocessed(self, text: str, *_: Any, **__: Any) -> Iterator[Any]:
        if text.startswith("%%mir"):
            kinds = list(_MIR_TOKENS.values())
            for found in _MIR.finditer(text):
                yield found.start(), kinds[(found.lastindex or 0) - 1], found[0]
        elif text.startswith(("%", "!")):
            yield 0, Text, text
        else:
            yield from super().get_tokens_unprocessed(text)


def _write_mathml(writer: Any, node: Any) -> None:
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    writer.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def _mark_code(*arguments: Any) -> None:
    """Docstrings are plain text. An indented paragraph is an example, and a table stays as is."""
    lines: list[str] = arguments[-1]
    paragraphs = []
    for each in "\n".join(lines).split("\n\n"):
        if each.startswith(("    ", "|")):
            language = "text" if each.startswith("|") else "python"
            each = f".. code-block:: {language}\n\n{indent(dedent(each), '    ')}"
        paragraphs.append(each)
    lines[:] = "\n\n".join(paragraphs).split("\n")


def _without_fields(app: Sphinx, what: str, name: str, thing: Any, *_: Any) -> Any:
    """A record's fields are listed under it, so its signature would only repeat them."""
    is_record = what == "class" and (is_dataclass(thing) or issubclass(thing, tuple))
    return ("", None) if is_record else None


def setup(app: Sphinx) -> None:
    app.add_lexer("cell", CellLexer)
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
    app.connect("autodoc-process-docstring", _mark_code)
    app.connect("autodoc-process-signature", _without_fields)
