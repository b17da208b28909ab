"""Asking an LLM for edits of one row, as every method with an LLM does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from flipmap.errors import ContextOverflow
from flipmap.generate.method import UNREAD_TAIL, Method, MethodInputs, row_seed, why_not
from flipmap.generate.parallel import in_order
from flipmap.generate.prompts import CLOSE, OPEN, Prompter, Question, transcript
from flipmap.generate.registry import METHODS, samples_of
from flipmap.generate.search.tuning import MEANING_BUDGET_FACTOR
from flipmap.generate.shots import shots_for
from flipmap.language import distance, pieces
from flipmap.models.classifier import Classifier
from flipmap.models.labeller import PromptedLLM
from flipmap.models.llm import LLM, Sampling, guess_prompt_tokens, guess_tokens
from flipmap.models.llms import load_llm
from flipmap.models.prompted import classifier_cost
from flipmap.records import OK, Candidate, Counterfactual, Example, Field, Request, Shot, Usage
from flipmap.run_settings import Settings

_SPARE_TOKENS = 24  # For the tags, and for a short text that an edit makes much longer.


@dataclass(frozen=True, slots=True)
class Drafts:
    """Every answer to one prompt, not yet scored. A usable one holds the whole edited field."""

    candidates: tuple[Candidate, ...]
    prompt: str
    notes: tuple[str, ...]
    usage: Usage

    @property
    def texts(self) -> list[str]:
        """The usable answers, each once."""
        return list(dict.fromkeys(c.text for c in self.candidates if c.status == OK))


class Drafter(Method):
    """A method that asks an LLM, about as many rows at once as it serves."""

    def __init__(self, inputs: MethodInputs, llm: LLM | None = None) -> None:
        super().__init__(inputs)
        self._prompter = Prompter(inputs.classifier.labels, self.settings.prompt)
        self._shot_words: dict[Shot, list[str]] = {}
        self.llm = llm or load_llm(self.settings.llm, self.settings.llm_url, inputs.api_key)

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        def width(request: Request) -> int:
            # Near a cap, rows go one by one, so that what is left is not spent on many half-done rows.
            n, cost = samples_of(self.settings), estimate(self.inputs, [request])
            room = self.inputs.caps.room(n, 2 * (n * cost.prompt_tokens + cost.completion_tokens))
            return min(self.llm.concurrency, room)

        if self.llm.concurrency == 1:
            return super().generate(requests)
        return in_order(self.answer, requests, width)

    def draft(
        self,
        request: Request,
        *,
        words: Sequence[str] = (),
        feedback: Sequence[Candidate] = (),
        span: tuple[int, int] | None = None,
    ) -> Drafts:
        """Edits of the field, or of its `span` alone. `feedback` is earlier tries with their labels."""
        settings = self.settings
        head, text, tail = self._split(request, span)
        question = Question(
            request.edited(text), request.field, request.original.label, request.target, words
        )
        tried = [
            replace(c, text=c.text.removeprefix(head).removesuffix(tail))
            for c in feedback
            if c.target_probability is not None
        ]
        sampling = Sampling(
            samples_of(settings),
            settings.temperature,
            max_tokens=guess_tokens(text) * 5 // 4 + _SPARE_TOKENS,
            seed=row_seed(settings.seed, request) + 1000 * len(tried),
            stop=CLOSE,
            source=text,
            start=OPEN,
            caps=self.inputs.caps,
        )
        shots = shots_for(request, self.inputs.shots, settings.shots)
        solved = [self._solved(shot, guided=bool(words)) for shot in shots]
        notes = []
        if span is None and tail.strip():
            notes.append(UNREAD_TAIL)
        if len(shots) < settings.shots:
            notes.append(
                f"Only {len(shots)} of {settings.shots} examples were found that flip this classifier."
            )
        for dropped in range(len(solved) + 1):
            messages = self._prompter.messages(question, solved[dropped:], tried)
            try:
                reply = self.llm.complete(messages, sampling)
            except ContextOverflow:
                continue
            if dropped:
                notes.append(f"Dropped {dropped} of {len(solved)} examples to fit the LLM's context.")
            read = [self._prompter.read(completion, question) for completion in reply.completions]
            candidates = tuple(_in_place(candidate, head, text, tail) for candidate in read)
            return Drafts(candidates, transcript(messages), tuple(notes), reply.usage)
        failed = Candidate("", "too long for the LLM's context")
        return Drafts((failed,), transcript(messages), tuple(notes), Usage())

    def _split(self, request: Request, span: tuple[int, int] | None) -> tuple[str, str, str]:
        """The part that the LLM edits, between two that stay: it has whole words, and the model reads it."""
        read = self.inputs.classifier.readable(request.example, request.field)
        start, end = span or (0, read)
        whole = request.text
        inside = [piece for piece in pieces(whole) if start <= piece.start and piece.end <= min(end, read)]
        start, end = (inside[0].start, inside[-1].end) if inside else (start, min(end, read))
        return whole[:start], whole[start:end], whole[end:]

    def _solved(self, shot: Shot, guided: bool) -> tuple[Question, str]:
        if guided and shot not in self._shot_words:
            # Counted apart, or the first row to show an example would pay for it.
            classifier = self.inputs.classifier.counted()
            self._shot_words[shot] = guiding_words(classifier, shot.before, shot.field, self.settings)
        return _worked_example(shot, self._shot_words[shot] if guided else ())


def guiding_words(classifier: Classifier, example: Example, field: Field, settings: Settings) -> list[str]:
    """The words of the field that matter most to the prediction, as `cgg` lists them."""
    from flipmap.models.attribution import explain, important_words

    scores = explain(classifier, example, settings.attribution, seed=settings.seed)
    return important_words(scores, field, settings.important_share)


def _worked_example(shot: Shot, words: Sequence[str] = ()) -> tuple[Question, str]:
    question = Question(shot.before, shot.field, shot.label_before, shot.label_after, words)
    return question, shot.after.get(shot.field)


def estimate(inputs: MethodInputs, requests: Sequence[Request]) -> Usage:
    """Roughly what one round of drafts costs on a server that honours `n` and does not reason."""
    settings, usage = inputs.settings, Usage()
    prompter = Prompter(inputs.classifier.labels, settings.prompt)
    for request in requests:
        if not why_not(request):
            question = Question(request.example, request.field, request.original.label, request.target)
            solved = list(map(_worked_example, shots_for(request, inputs.shots, settings.shots)))
            usage += Usage(
                llm_requests=1,
                prompt_tokens=guess_prompt_tokens(prompter.messages(question, solved)),
                completion_tokens=samples_of(settings) * guess_tokens(OPEN + request.text + CLOSE),
            )
    return usage


def classifying_cost(classifier: Classifier, settings: Settings, examples: Sequence[Example]) -> Usage:
    """At most, for one counterfactual of each example. A search counts with its whole budget."""
    method = METHODS[settings.method]
    calls = 2.0  # The original, and the result alone.
    if method.searches:
        calls += settings.budget or PromptedLLM.budget * (
            MEANING_BUDGET_FACTOR if settings.aim == "meaning" else 1
        )
    elif method.uses_llm:
        calls += samples_of(settings)
    if method.guided:
        calls += 1 + sum(len(e.joined.split()) for e in examples) / max(len(examples), 1)
    return classifier_cost(classifier, examples, calls)


def _in_place(candidate: Candidate, head: str, original: str, tail: str) -> Candidate:
    if candidate.status != OK:
        return candidate
    status = OK if distance(original, candidate.text) else "unchanged"
    return Candidate(head + candidate.text + tail, status)
