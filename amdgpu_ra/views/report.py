"""One HTML file with the diagnosis, the plots and a working stepper. It fetches nothing."""

import html
from base64 import b64encode
from collections.abc import Iterator, Sequence

from amdgpu_ra.errors import OutOfRegistersError
from amdgpu_ra.explain.diagnosis import Diagnosis
from amdgpu_ra.views import plots
from amdgpu_ra.views.canvas import Picture
from amdgpu_ra.views.explanation.findings import pools_that_matter
from amdgpu_ra.views.markup import escape, folded
from amdgpu_ra.views.stepper import storyboard
from amdgpu_ra.views.words import count
lazy from amdgpu_ra.views.explanation import Explanation

MOST_STORIES = 200
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 980px; margin: 24px auto; padding: 0 16px; }
h1 { font-size: 1.5em; overflow-wrap: anywhere; }
h2 { font-size: 1.15em; margin: 28px 0 8px; border-bottom: 1px solid #ddd; }
img { max-width: 100%; }
"""


def report(explanations: Sequence[Explanation]) -> str:
    names = ", ".join(each.facts.result.before.name for each in explanations)
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>Register allocation of {html.escape(names)}</title><style>{_STYLE}</style>"
    )
    body = "\n".join(part for each in explanations for part in _parts(each))
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def _parts(explanation: Explanation) -> Iterator[str]:
    facts = explanation.facts
    fn = facts.result.before
    yield f"<h1>{escape(fn.name)} for {fn.gpu}</h1>"
    yield explanation.markup().html
    if pictures := list(_pictures(facts)):
        yield "<h2>Pressure</h2>"
        yield from map(_image, pictures)
    if facts.spills:
        yield "<h2>The story of each spill</h2>"
        stories = [
            folded(
                escape(f"{each.value.reg}: {each.cause.value}"),
                explanation.why(each.value.reg).html,
            )
            for each in facts.spills[:MOST_STORIES]
        ]
        which = "The costliest " if len(facts.spills) > MOST_STORIES else ""
        yield folded(which + count(len(stories), "value"), "".join(stories))
    if facts.result.runs and any(pool.peak for pool in facts.demand.pools):
        yield "<h2>Step through the allocation</h2>"
        yield "<p>Click it, then use ← and →. The keys e, s and p go to the next eviction, split "
        yield "and spill.</p><noscript>The stepper needs JavaScript.</noscript>"
        failed = isinstance(facts.failure, OutOfRegistersError) and facts.failure
        yield storyboard(failed or facts.result).html()


def _pictures(facts: Diagnosis) -> Iterator[Picture]:
    result = facts.result
    for pool in pools_that_matter(facts):
        for file in pool.files:
            if any(each.file == file for each in result.before.classes.values()):
                yield plots.pressure(result.before if facts.failure else result, file)
                yield plots.peak(result, file)


def _image(picture: Picture) -> str:
    data = b64encode(picture.png()).decode()
    words = html.escape(picture.summary.split(";")[0][:300])
    return f'<p><img width="{picture.width}" alt="{words}" src="data:image/png;base64,{data}"></p>'
