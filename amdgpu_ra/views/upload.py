"""A button that loads a kernel from the learner's own computer, wherever the notebook runs."""

import warnings
from typing import Any

import ipywidgets as widgets

from amdgpu_ra import loading
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import chosen, named
from amdgpu_ra.target.gpus import GPUS, gpu
from amdgpu_ra.views.markup import escape
from amdgpu_ra.views.palette import COLOURS

_PROMPT = f"Choose a file: {', '.join(loading.SUFFIXES)}. All but .mir need LLVM 22."


class Upload(widgets.VBox):  # type: ignore[misc]
    """Show it, choose a file, and then read `function` in a later cell. Nothing is saved.

    Until a file is chosen, `function` is `default`, so that the later cells can run.
    """

    def __init__(self, default: Function | None = None, mcpu: str | None = None) -> None:
        self.functions: list[Function] = []
        self.message = _PROMPT
        self._default = default
        self._file: tuple[str, bytes] | None = None
        self.button = widgets.FileUpload(description="Upload")
        self.gpu = widgets.Dropdown(
            options=[("as the file says", ""), *((name, name) for name in GPUS)],
            value=gpu(mcpu).name if mcpu else "",
            description="GPU",
        )
        self.choice = widgets.Dropdown(description="function", disabled=True)
        self._status = widgets.HTML()
        controls = [self.button, self.gpu, self.choice]
        super().__init__([widgets.HBox(controls, layout={"flex_flow": "row wrap"}), self._status])
        self.button.observe(self._receive, "value")
        self.gpu.observe(self._load, "value")
        self._say(_PROMPT)

    @property
    def function(self) -> Function:
        """The function that is chosen in the list."""
        if self.functions:
            return named(self.functions, self.choice.value)
        if self._default is None or self._file:
            raise Error(f"no kernel is loaded. {self.message}")
        return self._default

    def _receive(self, _: object) -> None:
        for file in self.button.value:
            self._file = file["name"], bytes(file["content"])
            self._load()

    def _load(self, _: object = None) -> None:
        if self._file is None:
            return
        name, content = self._file
        self.functions = []
        self._say(f"Reading {name}...")
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                self.functions = loading.from_bytes(content, name, self.gpu.value or None)
        except Error as error:
            self._say(str(error), is_error=True)
        else:
            found = ", ".join(repr(each)[1:-1] for each in self.functions)
            self._say("\n".join([f"Loaded {name}. {found}.", *(str(w.message) for w in caught)]))
        self.choice.options = [each.name for each in self.functions]
        self.choice.value = chosen(self.functions, None).name if self.functions else None
        self.choice.disabled = len(self.functions) < 2

    def _say(self, message: str, is_error: bool = False) -> None:
        self.message = message
        bar = f"border-left:4px solid {COLOURS['conflict']};padding-left:8px" if is_error else ""
        style = f"white-space:pre-wrap;line-height:1.5;margin-top:6px;{bar}"
        self._status.value = f'<div style="{style}">{escape(message)}</div>'

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        data: dict[str, Any] = super()._repr_mimebundle_(**options)
        return data | {"text/plain": f"An upload button. {self.message}"}
