"""The templates, and how they print text and numbers."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from rapidfuzz.distance import OSA, Hamming, Levenshtein

from oddrow.checks.wording import clipped, contrasted, label
from oddrow.core.display import counted, inert, isolated

_LONGEST_TEXT = 400
_LEAST_SIMILARITY, _LONGEST_COMPARED = 0.5, 2000
"""Underlining helps only where most of two texts agrees. Comparing them takes time that is quadratic."""


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("oddrow.outputs.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(
        clipped=clipped,
        label=label,
        sentence=_sentence,
        against=_against,
        in_full=lambda text: escape(inert(text)),
        commas="{:,}".format,
        counted=counted,
        css=lambda share: f"{100 * share:.4g}%",
        confidence=lambda share: "100%" if share == 1 else f"{max(1, min(round(100 * share), 99))}%",
        money=lambda amount: f"{amount:,.2f}" if not amount or 0.1 <= abs(amount) < 1e15 else f"{amount:.3g}",
        score=lambda score: f"{score:,.1f}" if abs(score) < 1e6 else f"{score:.1e}",
        share=lambda share: "under 0.01%" if 0 < share < 1e-4 else f"{100 * share:.{2 + (share >= 0.1)}g}%",
    )
    return environment


def _printed(value: object) -> object:
    """Whatever a template prints is inert and bounded, even where the template forgets to see to it."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return inert(clipped(value, _LONGEST_TEXT))


def _sentence(text: str) -> Markup:
    """Escaped text, with right-to-left phrases isolated so that the browser does not reorder them."""
    return Markup(isolated(inert(clipped(text, _LONGEST_TEXT)), Markup("<bdi>{}</bdi>").format, escape))


def _against(text: str, other: str | None, longest: int = _LONGEST_TEXT) -> Markup:
    """A cell, underlined where it differs from another that is mostly the same."""
    starts = text[:_LONGEST_COMPARED], (other or "")[:_LONGEST_COMPARED]
    if not other or Levenshtein.normalized_similarity(*starts) < _LEAST_SIMILARITY:
        return escape(inert(contrasted(text, other or "", longest)))
    text, other = contrasted(text, other, longest), contrasted(other, text, longest)
    # Two characters that changed places are both underlined.
    in_place = len(text) == len(other) and Hamming.distance(text, other) <= 2 * OSA.distance(text, other)
    return Markup().join(
        Markup("{}" if step.tag == "equal" else "<u>{}</u>").format(
            inert(text[step.src_start : step.src_end])
        )
        for step in (Hamming.opcodes if in_place else Levenshtein.opcodes)(text, other)
        if step.src_end > step.src_start
    )
