"""One use of a phrase in a text: where it stands, and what stands beside it."""

from dataclasses import dataclass

from flipmap.language import Span, pieces


@dataclass(frozen=True)
class Use:
    """A phrase as `parts[start:stop]` of a text."""

    text: str
    parts: list[Span]
    start: int
    stop: int

    @staticmethod
    def first(name: str, text: str, parts: list[Span]) -> "Use | None":
        wanted = [part.text for part in pieces(name)]
        starts = (
            i
            for i, part in enumerate(parts)
            if part.text.lower() == wanted[0]
            and [p.text.lower() for p in parts[i : i + len(wanted)]] == wanted
        )
        return next((Use(text, parts, i, i + len(wanted)) for i in starts), None)

    @property
    def phrase(self) -> str:
        return self.text[self.parts[self.start].start : self.parts[self.stop - 1].end]

    def beside(self, right: bool) -> Span | None:
        position = self.stop if right else self.start - 1
        return self.parts[position] if 0 <= position < len(self.parts) else None

    def longer(self, right: bool) -> "Use":
        return Use(self.text, self.parts, self.start - (not right), self.stop + right)

    @property
    def place(self) -> float:
        before, after = (
            sum(p.kind == "word" for p in side)
            for side in (self.parts[: self.start], self.parts[self.stop :])
        )
        return before / max(before + after, 1)

    @property
    def set_off(self) -> bool:
        """Whether the text would be whole without it: it follows the last mark, or precedes a capital."""
        if self.place == 1:
            before = self.beside(False)
            return before is not None and before.kind != "word" and self.text[before.end].isspace()
        after = next((part for part in self.parts[self.stop :] if part.kind == "word"), None)
        return (
            self.place == 0
            and after is not None
            and ((after.text[0].isupper() and after.text != "I") or self.parts[self.stop - 1].kind != "word")
        )
