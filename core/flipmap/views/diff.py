"""Word diffs as HTML with inline styles. Struck and underlined words read without colour."""

from collections.abc import Iterable
from html import escape

import regex

from flipmap.language import Change, changes, distance, words
from flipmap.records import Example

_CONTEXT_WORDS = 10
_LEAST_FOLDED = 15
_MARK = "border-radius:3px;padding:0 2px;margin:0 1px"
_REMOVED = f"{_MARK};background:rgba(213,94,0,.22);text-decoration:line-through"
_ADDED = f"{_MARK};background:rgba(0,158,115,.24);text-decoration:underline;font-weight:700"
# Only what Markdown could act on, since a screen reader says the backslashes in a control's label.
_MARKUP = regex.compile(r"[\\`*\[\]<&~$|]|(?<![^\W_])_|_(?![^\W_])|^[#>+=-]|(?<=^\d+)[.)](?= |$)")
# Links, mentions, emoji and arrows are found after the escapes are gone. A word joiner breaks them up.
_LIVE = regex.compile(r"(?<=:)(?=\S)|(?<=www)(?=\.)|(?<=[@#])|(?<=[-<>~])(?=[-=>])", regex.I)


def text_html(text: str) -> str:
    """A text as it is."""
    return block(literal(text))


def diff_html(before: str, after: str) -> str:
    """One text, with the removed words struck and the new ones underlined. Long unchanged stretches fold."""
    if _is_recased(before, after):
        return f'<div style="opacity:.65">{text_html(before)}</div>{text_html(after)}'
    return _marked(before, changes(before, after), removed=True, added=True)


def diff_sides(before: str, after: str) -> tuple[str, str]:
    """The original and the edited text, to stand side by side. Both fold at the same places."""
    if _is_recased(before, after):
        return text_html(before), text_html(after)
    edits = changes(before, after)
    return _marked(before, edits, removed=True, added=False), _marked(
        before, edits, removed=False, added=True
    )


def literal(text: str) -> str:
    """Escaped, and on one line, so that nothing that tidies the HTML can alter the text."""
    return escape(text).replace("\n", "&#10;")


def plain(value: object) -> str:
    """Markdown that shows exactly this text, on one line."""
    return str(_MARKUP.sub(r"\\\g<0>", _LIVE.sub("\u2060", " ".join(str(value).split()))))


def block(html: str) -> str:
    """HTML of a text, with its own spacing and direction."""
    return f'<div dir="auto" style="white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.7">{html}</div>'


def tagged(text: str, spans: Iterable[tuple[int, int, str]], tag: str = "span") -> str:
    """The text with a tag round each span: a start, an end and the tag's attributes, in order of start."""
    html, position = "", 0
    for start, end, attributes in spans:
        html += f"{literal(text[position:start])}<{tag} {attributes}>{literal(text[start:end])}</{tag}>"
        position = end
    return html + literal(text[position:])


def _is_recased(before: str, after: str) -> bool:
    """Whether several words differ, in their case alone. Marks would then cover the whole text."""
    return before.casefold() == after.casefold() and distance(before, after) > 1


def _marked(before: str, edits: list[Change], *, removed: bool, added: bool) -> str:
    parts, position = [], 0
    for edit in edits:
        parts.append(_folded(before[position : edit.start], edit is not edits[0], True))
        if removed and edit.start < edit.end:
            parts.append(_mark("del", _REMOVED, before[edit.start : edit.end]))
        if added and edit.text:
            parts.append(_mark("ins", _ADDED, edit.text))
        position = edit.end
    return block("".join([*parts, _folded(before[position:], True, False)]))


def _mark(tag: str, style: str, text: str) -> str:
    """A space at either end is not coloured, since the word would then seem to run into the next."""
    start = text.index(word := text.strip() or text)
    marked = tagged(text, [(start, start + len(word), f'style="{style}"')])
    return f'<{tag} style="text-decoration:none">{marked}</{tag}>'


def _folded(text: str, keep_start: bool, keep_end: bool) -> str:
    found = words(text)
    hidden = found[_CONTEXT_WORDS * keep_start : max(0, len(found) - _CONTEXT_WORDS * keep_end)]
    if len(hidden) < _LEAST_FOLDED:
        return literal(text)
    start = hidden[0].start if keep_start else 0
    end = hidden[-1].end + text.startswith(tuple(".,;:!?"), hidden[-1].end) if keep_end else len(text)
    return (
        f'{literal(text[:start])}<details style="display:inline-block"><summary style="display:inline;'
        f'cursor:pointer;{_MARK};font-size:.85em;background:rgba(128,128,128,.18)">'
        f"… {len(hidden):,} unchanged words …</summary>{literal(text[start:end])}</details>"
        f"{literal(text[end:])}"
    )


def edited_html(before: Example, after: Example) -> str:
    """Each text of an example as a diff."""
    return "".join(
        f'<div style="opacity:.75">{text_html(old)}</div>' if old == new else diff_html(old, new)
        for old, new in ((before.get(field), after.get(field)) for field in before.fields)
    )
