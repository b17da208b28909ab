"""Which columns hold the texts, the label and the votes."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from flipmap.data.cells import is_rows_export
from flipmap.data.classes import label_key, listing
from flipmap.data.label_sets import score
from flipmap.data.nested import paths
from flipmap.data.notes import note
from flipmap.data.options import USUAL, ReadOptions
from flipmap.data.table import Names, Table
from flipmap.errors import OPTION, DataError

PAIRS = (
    ("text", "pair"),
    ("text", "textpair"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentencea", "sentenceb"),
    ("text", "hypothesis"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("question1", "question2"),
    ("question", "sentence"),
    ("question", "passage"),
    ("evidence", "claim"),
)

# Patterns for a `column_key`. Each gives way to the one before it, and two columns of one are ambiguous.
TEXTS = (
    "text",
    "sentence|review(text|body)?|tweet(text)?|comment(text)?|content|body|message|document|utterance|query|"
    "question|sms|phrase",
    "inputs?|headline|article|abstract|description|feedback|texts|reviews",
    "utt",
)
LABELS = (
    "label",
    "gold(label)?|truelabel",
    "label(s|text|name)",
    "sentiment|category|class|target|intent|polarity|topic|emotion|isduplicate",
)
_VOTE_LISTS = "annotator(labels|votes)|votes|annotations"
_VOTE_COLUMN = r"(label|vote|annotation|annotator|rater|worker|coder)\d+(label)?"
_KIND = "(label|class|category|intent|sentiment|topic|y)?"
_TRUTH = f"{_KIND}(gold|true|truth|groundtruth|gt|actual){_KIND}"
_CHECKED = ".*(gold|true|truth|actual|expected|reference|manual|(human|correct|real|verified).*label).*"
_ANSWER = ".*(pred|model).*"
_SCORES = "score|confidence|probability"
_HEADINGS = "subject|title|heading|summary"
_SENTENCE = re.compile(r"[^\w{\[]*[^\W\d]\S*(?:\s+\S+){3}")
_WORD = re.compile(r"[^\w{\[]*[^\W\d]")
_ROWS_JUDGED = 200


def column_key(name: str) -> str:
    """`Gold Label `, `gold_label` and `goldLabel` name the same column."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def is_named(name: str, *patterns: str) -> bool:
    return bool(re.fullmatch("|".join(patterns), column_key(name)))


def _exactly(name: str) -> str:
    return re.escape(column_key(name))


def names_text(cells: Iterable[str], options: ReadOptions = USUAL) -> bool:
    """Whether a cell is a text column's name. A chosen one with commas may be those of columns to join."""
    patterns = list(map(_exactly, [options.text, *options.text.split(",")])) if options.text else TEXTS
    return any(is_named(cell, *patterns) for cell in cells)


def is_header(cells: Names, options: ReadOptions = USUAL) -> bool:
    """Whether the cells name columns beyond doubt. One usual name is not enough: "review" may be a label."""
    keys = set(map(column_key, cells))
    if any(map(keys.issuperset, PAIRS)):
        return True
    return names_text(keys, options) if options.text else "text" in keys or names_text_and_label(keys)


def names_text_and_label(cells: set[str]) -> bool:
    return names_text(cells) and any(is_named(cell, *LABELS) for cell in cells)


def choose_columns(table: Table, options: ReadOptions) -> ReadOptions:
    """The options with every column spelt as in the file, or empty where there is none."""
    free, is_export = _FreeColumns(table), is_rows_export(table.columns)
    parts = text_columns(table, options.text) if options.text else []
    text = ",".join(free.chosen("text", part) for part in parts)
    pair, label = free.chosen("pair", options.pair), free.chosen("label", options.label)
    votes = [free.chosen("votes", column) for column in options.votes or ()]
    if not text:
        text, partner = free.texts(pair)
        pair = partner if options.pair is None else pair
        if not (pair or is_export):
            _note_other_text(table, text)
    elif options.pair is None:
        partners = free.named(*(b for a, b in PAIRS if is_named(text, a)))
        # Our own exports of single texts have an empty one.
        if other := next((column for column in partners if table.frame[column].any()), None):
            note(f'Only "{text}" of {table.name} is read. If it holds pairs, add {OPTION.pair} "{other}".')
    if options.label is None:
        # Multi-label data may have a column for each class.
        own = free.named(_exactly(options.class_name)) if options.class_name else []
        has_scores = own and any(score(cell) is not None for cell in table.frame[own[0]].head(1000))
        label = free.take("label", own if has_scores else [], free.hinted("label"), *map(free.named, LABELS))
        if label and not is_export and not is_named(label, _TRUTH):
            _refuse_rival(table, label, free.left)
    if options.votes is None:
        several = free.named(_VOTE_COLUMN)
        votes = list(
            table.hints.get("votes") or free.named(_VOTE_LISTS)[:1] or (several if len(several) > 1 else [])
        )
    return replace(options, text=text, pair=pair, label=label, votes=votes)


def text_columns(table: Table, text: str) -> Names:
    """`subject,body` is two columns to join, unless one column has that name."""
    return [text] if has_column(table, text) else list(map(str.strip, text.split(",")))


def has_column(table: Table, name: str) -> bool:
    return column_key(name) in map(column_key, table.columns)


def _note_other_text(table: Table, text: str) -> None:
    for column in table.columns:
        prose = _WORD if is_named(column, _HEADINGS, *TEXTS) else _SENTENCE
        is_text = table.frame[column].head(_ROWS_JUDGED).map(prose.match).notna().mean() > 0.5
        if is_text and column not in (text, *table.hints.get("label", ())):
            both = ",".join(sorted([text, column], key=table.columns.index))
            note(
                f'The column "{column}" of {table.name} holds text too, and is not part of the text '
                f'("{text}"). If the model was trained on both, add {OPTION.text} {shlex.quote(both)}.'
            )
            return


def _refuse_rival(table: Table, label: str, others: Names) -> None:
    """Another column that may be the true label, and disagrees. `label` often holds a model's answers."""
    # The pipelines of transformers answer with `label` and `score`.
    after = dict(pairwise(table.columns)).get(label, "")
    is_scored = is_named(after, _SCORES) and table.frame[after].str.match(r"0[.,]\d").mean() > 0.5
    for column in others:
        is_truth, is_label = is_named(column, _TRUTH), is_named(column, _CHECKED, *LABELS)
        if not (is_truth or is_label or is_scored) or is_named(column, _ANSWER):
            continue
        cells = set(zip(table.frame[label], table.frame[column], strict=True))
        both = set(filter(all, ((label_key(a), label_key(b)) for a, b in cells)))
        ours, theirs = {a for a, _ in both}, {b for _, b in both}
        if ours <= theirs or theirs <= ours:
            differs = any(a != b for a, b in both)
        else:  # Other names for the same classes pair up one to one.
            differs = (is_truth or (is_label and is_scored)) and len(both) > min(len(ours), len(theirs))
        if differs:
            raise DataError(
                f'The label column of {table.name} could be "{label}" or "{column}", which disagree. '
                f"Choose the one with the true labels, and not a model's answers, with {OPTION.label}."
            )


class _FreeColumns:
    """Hands out each column once."""

    def __init__(self, table: Table) -> None:
        self.table, self.left = table, table.columns

    def named(self, *patterns: str) -> Names:
        return [column for column in self.left if patterns and is_named(column, *patterns)]

    def hinted(self, role: str) -> Names:
        return [column for column in self.table.hints.get(role, ()) if column in self.left]

    def take(self, role: str, *offers: Names) -> str:
        """The one column of the first offer that has any."""
        for found in filter(None, offers):
            if len(found) > 1:
                quoted = '" or "'.join(found)
                raise _choice(f'The {role} column of {self.table.name} could be "{quoted}".', role)
            self.left.remove(found[0])
            return found[0]
        return ""

    def chosen(self, role: str, wanted: str | None) -> str:
        if not wanted:
            return ""
        if found := self.take(role, [wanted] if wanted in self.left else self.named(_exactly(wanted))):
            return found
        if has_column(self.table, wanted):
            raise _choice(f'The column "{wanted}" has another role already.', role)
        raise _missing(self.table, wanted, role)

    def texts(self, pair: str) -> tuple[str, str]:
        for first, second in PAIRS:
            if self.named(first) and (is_named(pair, second) if pair else self.named(second)):
                return self.take("text", self.named(first)), pair or self.take("pair", self.named(second))
        if text := self.take("text", *map(self.named, TEXTS), self.hinted("text")):
            return text, ""
        raise _missing(self.table, "text", "text")


def _choice(cause: str, role: str, *other_cures: str) -> DataError:
    return DataError(" ".join([cause, f"Choose one with {getattr(OPTION, role)}.", *other_cures]))


def _missing(table: Table, wanted: str, role: str) -> DataError:
    cures = []
    if others := table.splits[1:]:
        cures.append(f"Or read another sheet or part with {OPTION.split}: {listing(others)}.")
    if table.has_header:
        cures.append(f"If that is a row of data, use {OPTION.no_header} or add a header line.")
    return _choice(
        f'{table.name} has no column "{wanted}". It has: {listing(paths(table), 30)}.', role, *cures
    )
