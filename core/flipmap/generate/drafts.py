"""Asking an LLM for edits of one row, as every method with an LLM does."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from flipmap.errors import ContextOverflow
from flipmap.generate.method import UNREAD_TAIL, Method, MethodInputs, row_seed, why_not
from flipmap.generate.parallel import in_order
from flipmap.generate.prompts import CLOSE, OPEN, Prompter, Question, transcript
from flipmap.generate.registry import METHODS, has_editor, samples_of
from flipmap.generate.search.tuning import MEANING_BUDGET_FACTOR
from flipmap.generate.shots import sentence_shots, shots_for
from flipmap.generate.turns import MOST_TURNS, Turn, guiding_words, window_for
from flipmap.language import Change, Span, apply, changes, distance, pieces, sentences, words
from flipmap.models.classifier import Classifier
from flipmap.models.llm import Preference, Sampling, guess_prompt_tokens, guess_tokens, no_preference
from flipmap.models.llms import load_llm
from flipmap.models.prompted import PromptedLLM, classifier_cost
from flipmap.records import OK, Candidate, Counterfactual, Example, Request, Shot, Usage
from flipmap.run_settings import Settings

_SPARE_TOKENS = 24  # For the tags, and for a short text that an edit makes much longer.


class Drafter(Method):
    """A method that asks an LLM, about as many rows at once as it serves. It defines `edit`."""

    def __init__(self, inputs: MethodInputs) -> None:
        super().__init__(inputs)
        self.llm = load_llm(self.settings.llm, self.settings.llm_url, inputs.api_key)
        self.prompter = Prompter(inputs.classifier.labels, self.settings.prompt)
        # Counted apart, or the first row to show an example would pay for it.
        classifier = inputs.classifier.counted()
        self.sentence_shots = functools.cache(
            functools.partial(sentence_shots, classifier, self.settings, inputs.shots)
        )
        self.shot_words = functools.cache(
            functools.partial(guiding_words, classifier, settings=self.settings)
        )

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        def width(request: Request) -> int:
            # Near a cap, rows go one by one, so that what is left is not spent on many half-done rows.
            n, cost = samples_of(self.settings), estimate(self.inputs, [request])
            tokens = 2 * (n * cost.prompt_tokens + cost.completion_tokens)
            return min(self.llm.concurrency, self.inputs.caps.room(n * max(1, cost.llm_requests), tokens))

        if self.llm.concurrency == 1:
            return super().generate(requests)
        return in_order(self.answer, requests, width)

    def answer(self, request: Request) -> Counterfactual:
        return replace(super().answer(request), window=window_for(self.settings, request.text))

    def attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        talk = Talk(self, request)
        result = self.edit(talk, classifier)
        reasons = Counter(candidate.status for candidate in talk.candidates)
        if reasons and OK not in reasons and not result.example:
            result = self.failed(request, f"no usable answer: {', '.join(dict(reasons.most_common()))}")
        shown = {candidate.text for candidate in result.candidates}
        return replace(
            result,
            candidates=(*result.candidates, *(c for c in talk.candidates if c.text not in shown)),
            prompt="\n\n---\n\n".join(talk.prompts),
            notes=tuple(dict.fromkeys([*talk.notes, *result.notes])),
            usage=result.usage + talk.usage,
        )

    def edit(self, talk: "Talk", classifier: Classifier) -> Counterfactual:
        """The result. What was said in the talk is added to it afterwards."""
        raise NotImplementedError


@dataclass
class Talk:
    """What the LLM is asked about one row, and what it answers. Its prompts list the important `words`."""

    method: Drafter
    request: Request
    words: Sequence[str] = ()
    candidates: list[Candidate] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def ask(self, feedback: Sequence[Candidate] = ()) -> list[str]:
        """Edits of all that the classifier reads, each as the whole field. `feedback` is earlier tries."""
        whole, inputs = self.request.text, self.method.inputs
        read = inputs.classifier.readable(self.request.example, self.request.field)
        inside = [piece for piece in pieces(whole) if piece.end <= read]
        start, end = (inside[0].start, inside[-1].end) if inside else (0, read)
        head, tail = whole[:start], whole[end:]
        if tail.strip():
            self.notes.append(UNREAD_TAIL)
        tried = [replace(c, text=c.text.removeprefix(head).removesuffix(tail)) for c in feedback]
        part = Turn(Span(start, end, whole[start:end], "sentence"), places=())
        return [head + text + tail for text in self._rewrites(part, inputs.shots, self.words, tried)]

    def ask_about(self, turn: Turn, prefer: Preference = no_preference) -> list[list[Change]]:
        """Samples for one sentence, each as its changes to the whole field."""
        part, request = turn.sentence, self.request
        pool = self.method.sentence_shots(request.field, request.example.pair is not None)
        own = {word.text for word in words(part.text)}
        return [
            [Change(part.start + c.start, part.start + c.end, c.text) for c in changes(part.text, text)]
            for text in self._rewrites(
                turn, pool, [word for word in self.words if word in own], prefer=prefer
            )
        ]

    def note_scores(self, scored: Iterable[Candidate]) -> None:
        by_text = {candidate.text: candidate for candidate in scored}
        self.candidates = [by_text.get(c.text, c) if c.status == OK else c for c in self.candidates]

    def _rewrites(
        self,
        turn: Turn,
        pool: Sequence[Shot],
        important: Sequence[str],
        tried: Sequence[Candidate] = (),
        prefer: Preference = no_preference,
    ) -> list[str]:
        """The usable answers, each once."""
        method, request, settings, part = self.method, self.request, self.method.settings, turn.sentence
        question = _question(request, part.text, important)
        sampling = Sampling(
            samples_of(settings),
            settings.temperature,
            max_tokens=guess_tokens(part.text) * 5 // 4 + _SPARE_TOKENS,
            seed=row_seed(settings.seed, request) + 1000 * len(self.prompts),
            stop=CLOSE,
            source=part.text,
            start=OPEN,
            places=turn.places,
            prefer=prefer,
            caps=method.inputs.caps,
        )
        shots = shots_for(request, pool, settings.shots)
        solved = [_solved(s, method.shot_words(s.before, s.field) if important else ()) for s in shots]
        if len(shots) < settings.shots:
            self.notes.append(
                f"Only {len(shots)} of {settings.shots} examples were found that flip this classifier."
            )
        answers = [Candidate("", "too long for the LLM's context")]
        for dropped in range(len(solved) + 1):
            messages = method.prompter.messages(question, solved[dropped:], tried)
            try:
                reply = method.llm.complete(messages, sampling)
            except ContextOverflow:
                continue
            if dropped:
                self.notes.append(f"Dropped {dropped} of {len(solved)} examples to fit the LLM's context.")
            answers = [method.prompter.read(completion, question) for completion in reply.completions]
            self.usage += reply.usage
            break
        self.prompts.append(transcript(messages))
        usable = []
        for answer in answers:
            if answer.status == OK:
                is_new = distance(part.text, answer.text) > 0
                usable += [answer.text] * is_new
                whole = apply(request.text, [Change(part.start, part.end, answer.text)])
                answer = Candidate(whole, OK if is_new else "unchanged")
            self.candidates.append(answer)
        return list(dict.fromkeys(usable))


def _question(request: Request, text: str, important: Sequence[str] = ()) -> Question:
    return Question(request.edited(text), request.field, request.original.label, request.target, important)


def _solved(shot: Shot, important: Sequence[str] = ()) -> tuple[Question, str]:
    question = Question(shot.before, shot.field, shot.label_before, shot.label_after, important)
    return question, shot.after.get(shot.field)


def estimate(inputs: MethodInputs, requests: Sequence[Request]) -> Usage:
    """Roughly one round of drafts, for each window, on a server that honours `n` and does not reason."""
    settings, usage = inputs.settings, Usage()
    prompter = Prompter(inputs.classifier.labels, settings.prompt)
    for request in requests:
        parts = [request.text]
        if window_for(settings, request.text) == "sentence":
            parts = [sentence.text for sentence in sentences(request.text)[:MOST_TURNS]]
        solved = list(map(_solved, shots_for(request, inputs.shots, settings.shots)))
        for text in [] if why_not(request) else parts:
            usage += Usage(
                llm_requests=1,
                prompt_tokens=guess_prompt_tokens(prompter.messages(_question(request, text), solved)),
                completion_tokens=samples_of(settings) * guess_tokens(OPEN + text + CLOSE),
            )
    return usage


def classifying_cost(classifier: Classifier, settings: Settings, examples: Sequence[Example]) -> Usage:
    """At most, for one counterfactual of each example. A search counts with its whole budget."""
    method = METHODS[settings.method]
    calls = 2.0  # The original, and the result alone.
    if has_editor(settings):
        factor = MEANING_BUDGET_FACTOR if settings.aim == "meaning" else 1
        calls += settings.budget or PromptedLLM.budget * factor
    elif method.uses_llm:
        calls += samples_of(settings)
    explained = method.guided + (method.one_answer and settings.window != "text")
    calls += explained * (1 + sum(len(e.joined.split()) for e in examples) / max(len(examples), 1))
    return classifier_cost(classifier, examples, calls)
