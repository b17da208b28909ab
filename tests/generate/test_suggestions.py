import pytest

from flipmap.errors import ContextOverflow
from flipmap.generate.suggestions import suggest, suggestion_prompt
from flipmap.models.llm import Completion, Reply
from flipmap.records import Example, Usage

ROW = Example("A dog runs.", "An animal moves.")
NEIGHBORS = [Example(f"Neighbour {i} runs.", f"Number {i} moves.") for i in range(4)]


class Canned:
    def __init__(self, *answers, examples_that_fit=5):
        self.answers = [a if isinstance(a, Completion) else Completion(a) for a in answers]
        self.examples_that_fit = examples_that_fit

    def complete(self, messages, sampling):
        if messages[0].content.count("runs.") > self.examples_that_fit:
            raise ContextOverflow
        return Reply(tuple(self.answers), Usage())


@pytest.mark.parametrize(
    ("label", "word"),
    [
        ("ENTAILMENT", "Implication"),
        ("neutral", "Possibility"),
        ("contradiction", "Contradiction"),
        ("same", "Second text"),
    ],
)
def test_the_label_chooses_the_joining_word(label, word):
    assert f"A dog runs.\n{word}: An animal moves." in suggestion_prompt([ROW], label)


@pytest.mark.parametrize(
    "answer",
    [
        "Sure! <new>A cat naps.\nImplication: A pet rests.</new> Enjoy.",
        "A cat naps. Implication: A pet rests.",
        "Example 6:\n**Premise:** A cat naps.\n**Hypothesis:** A pet rests.\n\nThis works because...",
        "6. A cat naps.\nA pet rests.",
    ],
)
def test_answers_are_read_in_the_forms_that_llms_give(answer):
    assert suggest(Canned(answer), ROW, "entailment", NEIGHBORS).examples == (
        Example("A cat naps.", "A pet rests."),
    )


def test_copies_and_unusable_answers_are_dropped_with_their_reasons():
    llm = Canned(
        "a dog runs\nImplication: an animal moves!",
        "Neighbour 2 runs.\nImplication: Number 2 moves.",
        "A cat naps.\nContradiction: A cat hunts.",
        Completion("A cat naps.\nImplication: A", "cut off"),
        "A cat naps.\nImplication: A pet rests.",
        "A cat naps.\nImplication: A pet rests.",
    )
    found = suggest(llm, ROW, "entailment", NEIGHBORS, n=6)
    assert found.examples == (Example("A cat naps.", "A pet rests."),)
    assert found.notes == (
        "Dropped 3 of 6 answers: a copy.",
        "Dropped 1 of 6 answers: not in the format of the examples.",
        "Dropped 1 of 6 answers: cut off.",
    )


def test_a_long_prompt_loses_its_least_similar_neighbours_first():
    found = suggest(Canned(examples_that_fit=2), ROW, "entailment", NEIGHBORS)
    assert "Neighbour 0" in found.prompt and "A dog runs." in found.prompt
    assert "3 neighbours were left out" in found.notes[0]
    with pytest.raises(ContextOverflow, match="too long"):
        suggest(Canned(examples_that_fit=0), ROW, "entailment", NEIGHBORS)
