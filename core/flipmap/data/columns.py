"""Which columns hold the texts, the label and the votes."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from flipmap.data.cells import is_rows_export
from flipmap.data.classes import label_key
from flipmap.data.label_sets import score
from flipmap.data.nested import paths
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table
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

# Each group gives way to the one before it. Two columns of one group are ambiguous.
TEXTS = (
    {"text"},
    {"sentence", "review", "reviewtext", "reviewbody", "tweet", "tweettext", "comment", "commenttext"}
    | {"content", "body", "message", "document", "utterance", "query", "question", "sms", "phrase"},
    {"input", "inputs", "headline", "article", "abstract", "description", "feedback", "texts", "reviews"},
    {"utt"},
)
LABELS = (
    {"label"},
    {"goldlabel", "gold", "truelabel"},
    {"labels", "labeltext", "labelname"},
    {"sentiment", "category", "class", "target", "intent", "polarity", "topic", "emotion", "isduplicate"},
)
_VOTE_LISTS = {"annotatorlabels", "votes", "annotatorvotes", "annotations"}
_VOTE_COLUMN = re.compile(r"(label|vote|annotation|annotator|rater|worker|coder)\d+(label)?")
_KIND = "(label|class|category|intent|sentiment|topic|y)?"
_TRUTH = re.compile(f"{_KIND}(gold|true|truth|groundtruth|gt|actual){_KIND}")
_CHECKED = re.compile("gold|true|truth|actual|expected|reference|manual|(human|correct|real|verified).*label")
_ANSWER = re.compile("pred|model")
_SCORES = {"score", "confidence", "probability"}
_HEADINGS = {"subject", "title", "heading", "summary"}
_SENTENCE = re.compile(r"[^\w{\[]*[^\W\d]\S*(?:\s+\S+){3}")
_WORD = re.compile(r"[^\w{\[]*[^\W\d]")
_ROWS_JUDGED = 200


def column_key(name: str) -> str:
    """`Gold Label `, `gold_label` and `goldLabel` name the same column."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def is_text_name(name: str, options: ReadOptions) -> bool:
    return column_key(name) in (_chosen_keys(options.text) if options.text else set[str]().union(*TEXTS))


def _chosen_keys(text: str) -> set[str]:
    """A name with commas is one column's, or those of the columns to join."""
    return {column_key(text), *map(column_key, text.split(","))}


def is_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether the cells name columns beyond doubt. One usual name is not enough: "review" may be a label."""
    keys = {column_key(cell) for cell in cells}
    if keys & _chosen_keys(options.text or "text") or any(keys >= set(pair) for pair in PAIRS):
        return True
    return not options.text and names_text_and_label(cells)


def names_text_and_label(cells: Sequence[str]) -> bool:
    keys = {column_key(cell) for cell in cells}
    return all(any(keys & group for group in role) for role in (TEXTS, LABELS))


def choose_columns(table: Table, options: ReadOptions, notes: list[str]) -> ReadOptions:
    """The options with every column spelt as in the file, or empty where there is none."""
    finder = _Finder(table)
    parts = text_columns(table, options.text) if options.text else []
    text = ",".join(finder.named(part, "text") for part in parts)
    pair, label = finder.named(options.pair, "pair"), finder.named(options.label, "label")
    votes = [finder.named(column, "votes") for column in options.votes or ()]
    if not text:
        text, partner = finder.texts(pair)
        pair = partner if options.pair is None else pair
        if not pair and not is_rows_export(finder.columns):
            _note_other_text(table, text, notes)
    elif options.pair is None and (partner := finder.partner(text)):
        notes.append(
            f'Only "{text}" of {table.name} is read. If it holds pairs, add {OPTION.pair} "{partner}".'
        )
    if options.label is None:
        label = finder.scores(options.class_name) or finder.hinted("label") or finder.usual(LABELS, "label")
        if label and not is_rows_export(finder.columns):
            _refuse_rival(table, label, finder.free)
    if options.votes is None:
        votes = list(table.hints.get("votes") or finder.votes())
    return replace(options, text=text, pair=pair, label=label, votes=votes)


def text_columns(table: Table, text: str) -> list[str]:
    """`subject,body` is two columns to join, unless one column has that name."""
    is_one = column_key(text) in map(column_key, table.frame.columns)
    return [text] if is_one else [part.strip() for part in text.split(",")]


def _note_other_text(table: Table, text: str, notes: list[str]) -> None:
    head = table.frame.head(_ROWS_JUDGED)
    for column in head.columns.drop([text, *table.hints.get("label", ())], errors="ignore"):
        is_named = column_key(column) in _HEADINGS or is_text_name(column, ReadOptions())
        if head[column].map((_WORD if is_named else _SENTENCE).match).notna().mean() > 0.5:
            both = ",".join(name for name in head.columns if name in (text, column))
            notes.append(
                f'The column "{column}" of {table.name} holds text too, and is not part of the text '
                f'("{text}"). If the model was trained on both, add {OPTION.text} {shlex.quote(both)}.'
            )
            return


def _refuse_rival(table: Table, label: str, others: Mapping[str, str]) -> None:
    """Another column that may be the true label, and disagrees. `label` often holds a model's answers."""
    frame = table.frame
    after = frame.columns[list(frame.columns).index(label) + 1 :][:1]
    # The pipelines of transformers answer with `label` and `score`.
    is_scored = any(column_key(c) in _SCORES and frame[c].str.match(r"0[.,]\d").mean() > 0.5 for c in after)
    for column, key in others.items():
        is_truth = _TRUTH.fullmatch(key)
        is_label = _CHECKED.search(key) or any(key in group for group in LABELS)
        if not (is_truth or is_label or is_scored) or _ANSWER.search(key):
            continue
        both = frame[[label, column]].drop_duplicates().map(label_key)
        both = both[(both != "").all(axis="columns")].drop_duplicates()
        ours, theirs = set(both[label]), set(both[column])
        if ours <= theirs or theirs <= ours:
            differs = not both[label].equals(both[column])
        else:  # Other names for the same classes pair up one to one.
            differs = (is_truth or (is_label and is_scored)) and len(both) > min(len(ours), len(theirs))
        if differs and not _TRUTH.fullmatch(column_key(label)):
            raise DataError(
                f'The label column of {table.name} could be "{label}" or "{column}", which disagree. '
                f"Choose the one with the true labels, and not a model's answers, with {OPTION.label}."
            )


class _Finder:
    """Hands out each column once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns = list(table.frame.columns)
        self.free = {column: column_key(column) for column in self.columns}

    def named(self, wanted: str | None, role: str) -> str:
        if not wanted:
            return ""
        found = [wanted] if wanted in self.free else self._with({column_key(wanted)})
        if not found and column_key(wanted) in map(column_key, self.columns):
            raise DataError(
                f'The column "{wanted}" is chosen twice. Choose another with {getattr(OPTION, role)}.'
            )
        if not found:
            raise self._missing(wanted, role)
        return self._take(found, role)

    def usual(self, groups: Sequence[set[str]], role: str) -> str:
        found = next(filter(None, map(self._with, groups)), None)
        return self._take(found, role) if found else ""

    def hinted(self, role: str) -> str:
        found = [column for column in self.table.hints.get(role, ()) if column in self.free]
        return self._take(found, role) if found else ""

    def scores(self, class_name: str | None) -> str:
        """The class's own column, where multi-label data has one for each class."""
        found = self._with({column_key(class_name)}) if class_name else []
        cells = set(self.table.frame[found[0]].head(1000)) if found else set()
        return self._take(found, "label") if any(score(cell) is not None for cell in cells) else ""

    def texts(self, pair: str) -> tuple[str, str]:
        for first, second in PAIRS:
            if self._with({first}) and (column_key(pair) == second if pair else self._with({second})):
                return self.usual([{first}], "text"), pair or self.usual([{second}], "pair")
        if text := self.usual(TEXTS, "text") or self.hinted("text"):
            return text, ""
        raise self._missing("text", "text")

    def partner(self, text: str) -> str:
        return next(iter(self._with({second for first, second in PAIRS if first == column_key(text)})), "")

    def votes(self) -> list[str]:
        several = [column for column, key in self.free.items() if _VOTE_COLUMN.fullmatch(key)]
        return self._with(_VOTE_LISTS)[:1] or (several if len(several) > 1 else [])

    def _with(self, keys: set[str]) -> list[str]:
        return [column for column, key in self.free.items() if key in keys]

    def _take(self, found: list[str], role: str) -> str:
        if len(found) > 1:
            quoted = " or ".join(f'"{column}"' for column in found)
            raise DataError(
                f"The {role} column of {self.table.name} could be {quoted}. "
                f"Choose one with {getattr(OPTION, role)}."
            )
        del self.free[found[0]]
        return found[0]

    def _missing(self, wanted: str, role: str) -> DataError:
        listed = ", ".join(column[:40] for column in [*self.columns, *paths(self.table)][:30])
        advice = f"Choose one with {getattr(OPTION, role)}."
        if others := self.table.splits[1:]:
            advice += f" Or read another sheet or part with {OPTION.split}: {', '.join(others[:10])}."
        if self.table.has_header:
            advice += f" If that is a row of data, use {OPTION.no_header} or add a header line."
        return DataError(f'{self.table.name} has no column "{wanted}". It has: {listed}. {advice}')
