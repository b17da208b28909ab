"""Whether data is in English, which the word lists are."""

from collections.abc import Sequence

_GROUPS = 9
_TEXTS_PER_GROUP = 20
_CHARACTERS_PER_TEXT = 200


def is_english(texts: Sequence[str]) -> bool:
    """Whether most of the texts are. They are read in groups, since one short text says little."""
    import py3langid

    step = max(1, len(texts) // (_GROUPS * _TEXTS_PER_GROUP))
    sample = [text[:_CHARACTERS_PER_TEXT].lower() for text in texts[::step]]
    count = min(_GROUPS, 1 + len(sample) // _TEXTS_PER_GROUP)
    votes = [py3langid.classify(" ".join(sample[first::count]))[0] for first in range(count)]
    return votes.count("en") > count / 2
