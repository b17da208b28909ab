"""Which columns hold the texts, the label and the votes."""

import re
from collections.abc import Sequence
from dataclasses import replace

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
)
LABELS = (
    {"label"},
    {"goldlabel", "gold", "truelabel"},
    {"labels", "labeltext", "labelname"},
    {"sentiment", "category", "class", "target", "intent", "polarity", "topic", "emotion", "isduplicate"},
)
_VOTE_LISTS = {"annotatorlabels", "votes", "annotatorvotes", "annotations"}
_VOTE_COLUMN = re.compile(r"(label|vote|annotation|annotator|rater|worker|coder)\d+(label)?")


def column_key(name: str) -> str:
    """`Gold Label `, `gold_label` and `goldLabel` name the same column."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def is_text_name(name: str, options: ReadOptions) -> bool:
    key = column_key(name)
    return key == column_key(options.text) if options.text else any(key in group for group in TEXTS)


def is_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether the cells name columns beyond doubt. One usual name is not enough: "review" may be a label."""
    keys = {column_key(cell) for cell in cells}
    if column_key(options.text or "text") in keys or any(keys >= set(pair) for pair in PAIRS):
        return True
    return not options.text and names_text_and_label(cells)


def names_text_and_label(cells: Sequence[str]) -> bool:
    keys = {column_key(cell) for cell in cells}
    return all(any(keys & group for group in role) for role in (TEXTS, LABELS))


def choose_columns(table: Table, options: ReadOptions, notes: list[str]) -> ReadOptions:
    """The options with every column spelt as in the file, or empty where there is none."""
    finder = _Finder(table)
    text, pair, label = (finder.named(getattr(options, role), role) for role in ("text", "pair", "label"))
    votes = [finder.named(column, "votes") for column in options.votes or ()]
    if not text:
        text, partner = finder.texts(pair)
        pair = partner if options.pair is None else pair
    elif options.pair is None and (partner := finder.partner(text)):
        notes.append(
            f'Only "{text}" of {table.name} is read. If it holds pairs, add {OPTION.pair} "{partner}".'
        )
    if options.label is None:
        label = finder.scores(options.class_name) or finder.hinted("label") or finder.usual(LABELS, "label")
    if options.votes is None:
        votes = list(table.hints.get("votes") or finder.votes())
    return replace(options, text=text, pair=pair, label=label, votes=votes)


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
