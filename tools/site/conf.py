"""Sphinx's settings. Nothing is fetched, either by the build or by the pages."""

from amdgpu_ra.views.palette import COLOURS

project = html_title = "Register allocation for AMD GPUs"
extensions = ["myst_nb", "sphinx.ext.autodoc", "tools.site.extension"]
language = "en_GB"
smartquotes = False

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 6
html_math_renderer = "mathml"
highlight_language = "text"
default_role = "code"

autodoc_default_options = {"members": True, "undoc-members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
autodoc_typehints_format = "short"
add_module_names = False
python_use_unqualified_type_names = True
maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_logo = html_favicon = "static/logo.svg"
html_show_copyright = html_show_sphinx = html_copy_source = False
html_theme_options = {
    f"{mode}_css_variables": {
        f"color-brand-{use}": colour for use in ("primary", "content", "visited")
    }
    for mode, colour in (("light", COLOURS["sgpr"]), ("dark", COLOURS["copy"]))
}
