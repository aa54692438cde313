"""Shows source code: the package's own, and that of the shipped kernels."""

import html
import inspect
import textwrap
from itertools import groupby
from typing import Any

lazy from pygments.lexers import get_lexer_by_name

from amdgpu_ra.errors import Error
from amdgpu_ra.ir.files import bundled
from amdgpu_ra.views.markup import Markup, code_block, escape, panel

# Jupyter and Sphinx both colour these classes to suit the theme. Keeping to a few of Pygments'
# many kinds of token makes the HTML the same under each of its versions.
_CLASSES = {
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Comment": "c",
    "Token.Literal.String": "s",
    "Token.Literal.Number": "m",
}


def show_source(*definitions: Any) -> Markup:
    """Functions, methods, properties or classes, exactly as the package defines them."""
    shown = []
    for each in definitions:
        each = inspect.unwrap(getattr(each, "fget", None) or getattr(each, "func", each))
        try:
            code = textwrap.dedent(inspect.getsource(each))
        except OSError, TypeError:
            raise Error(f"{each!r} has no source to show. Pass a function or a class.") from None
        shown.append(_titled(each.__module__.replace(".", "/") + ".py", code, "python"))
    return Markup("\n\n".join(each.text for each in shown), "".join(each.html for each in shown))


def show_kernel(name: str) -> Markup:
    """The OpenCL C or HIP that a shipped kernel was compiled from."""
    folder = bundled("data") / "kernels"
    paths = {path.stem: path for path in sorted(folder.iterdir()) if path.is_file()}
    if name not in paths:
        raise Error(f"there is no kernel {name!r}. Choose one of {', '.join(paths)}.")
    code = paths[name].read_text(encoding="utf-8")
    return _titled(f"data/kernels/{paths[name].name}", code, "cpp")


def _titled(title: str, code: str, language: str) -> Markup:
    caption = f'<div style="opacity:0.65;font-size:90%">{escape(title)}</div>'
    body = panel("fixed", caption + highlighted(code, language))
    return Markup(f"{title}\n{code.rstrip()}", body)


def highlighted(code: str, language: str) -> str:
    def class_of(token: tuple[object, str]) -> str:
        kind = str(token[0])
        return next((name for start, name in _CLASSES.items() if kind.startswith(start)), "")

    pieces = []
    for name, tokens in groupby(get_lexer_by_name(language).get_tokens(code), class_of):
        text = html.escape("".join(text for _, text in tokens), quote=False)
        pieces.append(f'<span class="{name}">{text}</span>' if name else text)
    return code_block("".join(pieces).rstrip("\n"))
