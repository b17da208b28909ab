"""What the LLM is asked, and how its answer is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from flipmap.errors import UsageError
from flipmap.models.llm import EMPTY, REFUSED, Completion, Message
from flipmap.records import NO_ANSWER, OK, Candidate, Example, Field

OPEN, CLOSE = "<new>", "</new>"

INSTRUCTIONS = (
    "A classifier gives each {unit} one of these labels: {labels}. You are shown one, with the label that "
    "it got and a target label. Edit it so that it gets the target label. Make as few edits as possible, "
    "and keep it natural. Answer with the edited text alone, between <new> and </new>."
)
_QUESTION = '{example}\nLabel: {label}\nTarget: {target}\nEdit the {field} so that the label is "{target}".'
_WORDS = "Change these words, the most important first: {words}"
_FEEDBACK = 'That got the label "{label}". Try another edit of the {field}, so that the label is "{target}".'

PLACEHOLDERS = {
    "labels": "the classifier's labels",
    "unit": '"text" or "pair of texts"',
    "label": "the label that the classifier gave",
    "target": "the label wanted",
    "field": "the name of the text to edit",
    "text": "the text to edit",
    "other": "the other text of a pair",
    "example": "the text, or both texts of a pair, each after its name",
    "words": "the important words, for cgg and cggv",
}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_MOST_LABELS = 12
_REFUSAL = re.compile(
    r"\b(I (?:can(?:no|['’])t|can not|won['’]t|will not|must decline)|I(?: a|['’])m (?:sorry|unable|not able)"
    r"|as an AI)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Question:
    """An example to edit, as one turn of the chat shows it."""

    example: Example
    field: Field
    label: str | None
    target: str
    words: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Prompter:
    """Builds chats from a classifier's label names and the user's template, if there is one.

    A template that shows the text replaces every question. Any other replaces the instructions alone.
    """

    labels: tuple[str, ...]
    template: str | None = None

    def __post_init__(self) -> None:
        check_template(self.template or "")

    def messages(
        self, question: Question, solved: Sequence[tuple[Question, str]], feedback: Sequence[Candidate] = ()
    ) -> list[Message]:
        """Worked examples, the question, and earlier answers to it. Many models reject a system message."""
        chat: list[Message] = []
        for shown, answer in solved:
            chat += [self._ask(shown, first=not chat), Message("assistant", OPEN + answer + CLOSE)]
        chat.append(self._ask(question, first=not chat))
        for tried in feedback:
            again = _fill(_FEEDBACK, self._values(question) | {"label": tried.label or NO_ANSWER})
            chat += [Message("assistant", OPEN + tried.text + CLOSE), Message("user", again)]
        return chat

    def read(self, completion: Completion, question: Question) -> Candidate:
        """The edited text of an answer, or the answer with the reason why it has none."""
        whole = completion.text.strip()
        if completion.status != OK:
            return Candidate(whole, completion.status)
        found = re.search(rf"{OPEN}((?:(?!{OPEN}).)*?){CLOSE}", whole, re.DOTALL | re.IGNORECASE)
        text = self._field_alone(found[1], question) if found else whole
        original = question.example.get(question.field)
        # Between the tags, "I can't recommend it" is an edit, unless it apologises for the task.
        if _REFUSAL.search(text) and (not found or _apologises(text, original)):
            return Candidate(text, REFUSED)
        if not text:
            return Candidate(text, EMPTY)
        return Candidate(text) if found else Candidate(text, f"not between {OPEN} and {CLOSE}")

    def _ask(self, question: Question, first: bool) -> Message:
        template = self.template or INSTRUCTIONS
        if "{text}" not in template and "{example}" not in template:
            template = f"{template}\n\n{_QUESTION}" if first else _QUESTION
        if question.words and "{words}" not in template:
            template = f"{template}\n{_WORDS}"
        return Message("user", _fill(template, self._values(question)))

    def _values(self, question: Question) -> dict[str, str]:
        example, names = question.example, self._names(question.example)
        rest = len(self.labels) - _MOST_LABELS
        return {
            "labels": ", ".join(self.labels[:_MOST_LABELS]) + (f" and {rest} more" if rest > 0 else ""),
            "unit": "text" if example.pair is None else "pair of texts",
            "label": question.label or NO_ANSWER,
            "target": question.target,
            "field": names[question.field].lower(),
            "text": example.get(question.field),
            "other": example.get("pair" if question.field == "text" else "text"),
            "example": "\n".join(f"{name}: {example.get(field)}" for field, name in names.items()),
            "words": ", ".join(question.words),
        }

    def _names(self, example: Example) -> dict[Field, str]:
        if example.pair is None:
            return {"text": "Text"}
        if any("entail" in label.lower() for label in self.labels):
            return {"text": "Premise", "pair": "Hypothesis"}
        return {"text": "First text", "pair": "Second text"}

    def _field_alone(self, answer: str, question: Question) -> str:
        """Without the headings of the question, and without the other text, which models often repeat."""
        names = self._names(question.example)
        original = question.example.get(question.field).lower()
        headings = [h for h in (*names.values(), "Label", "Target") if f"{h.lower()}:" not in original]
        if not headings:
            return answer.strip()
        parts = re.split(rf"(?i)(?<!\S)({'|'.join(headings)}):", answer)
        sections = {heading.lower(): text for heading, text in zip(parts[1::2], parts[2::2], strict=True)}
        return sections.get(names[question.field].lower(), parts[0]).strip()


def check_template(template: str) -> None:
    for name in _PLACEHOLDER.findall(template):
        if name not in PLACEHOLDERS:
            known = ", ".join(f"{{{known}}}" for known in PLACEHOLDERS)
            raise UsageError(f"The prompt has the unknown placeholder {{{name}}}. Use any of: {known}.")
    if template and OPEN not in template:
        raise UsageError(f"The prompt must ask for the answer between {OPEN} and {CLOSE}: it is read there.")


def transcript(messages: Sequence[Message]) -> str:
    return "\n\n".join(f"[{message.role}]\n{message.content}" for message in messages)


def _fill(template: str, values: dict[str, str]) -> str:
    """In one pass, so that braces in a text stay as they are."""
    return _PLACEHOLDER.sub(lambda match: values[match[1]], template)


def _apologises(text: str, original: str) -> bool:
    task = re.compile(r"\b(?:assist|help|comply) with (?:that|this|your)|\b(?:this|that|your) request\b")
    return bool(task.search(text)) and not task.search(original)
