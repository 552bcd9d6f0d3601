"""For a text, the common spelling of which it is likeliest a slip, and how likely."""

import re

import numpy as np

from oddrow.kernels.arrays import Floats, Ints

LONGEST = 200
LETTER = re.compile(r"[^\W\d_]")

_TELLING_LENGTH = 6  # a shorter word has real words next to it
_LETTERS_PER_EDIT, _MOST_EDITS = 4, 3
_PER_EDIT = 0.05  # how likely a slip of one more edit is
_BLOCK, _MOST_REMEMBERED = 4096, 50_000
_FILLER = re.compile(r"(?<!\d)[ -/:-@]+(?![ -/:-@]*\d)| +(?!\d)")
_ALL_NINES = str.maketrans("012345678", "9" * 9)
_TOKENS = re.compile(r"[^\W_]+|.")
_NOT_A_DIGIT = re.compile(r"\D")


class Neighbours:
    """It remembers its answers, as learning, checking and wording ask about the same texts."""

    def __init__(self, common: list[str]) -> None:
        self._common = common
        self._allowed = np.array([len(text) // _LETTERS_PER_EDIT for text in common])
        self._allowed = self._allowed.clip(1, _MOST_EDITS).astype(np.uint8)
        self._by_fingerprint = {_fingerprint(text): at for at, text in [*enumerate(common)][::-1]}
        self._known: dict[str, tuple[int, float]] = {}

    def of(self, texts: list[str]) -> tuple[Ints, Floats]:
        """The place of another spelling, and the likelihood; 0 if none is near."""
        texts = [text[: LONGEST + _MOST_EDITS + 1] for text in texts]
        new = [text for text in texts if text not in self._known]
        found: dict[str, tuple[int, float]] = {}
        for start in range(0, len(new), _BLOCK):
            found |= self._search(new[start : start + _BLOCK])
        if len(self._known) + len(found) <= _MOST_REMEMBERED:
            self._known |= found
        answers = np.array([found.get(text) or self._known[text] for text in texts]).reshape(-1, 2)
        return answers[:, 0].astype(np.int64), answers[:, 1]

    def _search(self, texts: list[str]) -> dict[str, tuple[int, float]]:
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import cdist

        common, found = self._common, {}
        edits = cdist(texts, common, scorer=OSA.distance, score_cutoff=_MOST_EDITS, dtype=np.uint8)
        edits |= ((edits == 0) | (edits > self._allowed)).view(np.uint8) << 7
        closest = edits.argmin(axis=1)  # among equals, the commonest
        fewest = edits[np.arange(len(texts)), closest]
        for text, place, n_edits in zip(texts, closest.tolist(), fewest.tolist(), strict=True):
            alike = self._by_fingerprint.get(key := _fingerprint(text[:LONGEST]), -1)
            if alike >= 0 and text != common[alike] and len(key) >= _LETTERS_PER_EDIT:
                found[text] = alike, 1.0
            elif n_edits <= _MOST_EDITS:
                found[text] = place, _likelihood(text, common[place], n_edits)
            else:
                found[text] = 0, 0.0
        return found


def _fingerprint(text: str) -> str:
    """Without spaces and punctuation, other than within a number."""
    return text if text.isalnum() else _FILLER.sub("", text)


def _likelihood(text: str, meant: str, edits: int) -> float:
    """Judged on the words that differ. Another number, initial or plural is another thing."""
    if len(text) == len(meant) and text.translate(_ALL_NINES) == meant.translate(_ALL_NINES):
        return 0
    words, meant_words = _TOKENS.findall(text), _TOKENS.findall(meant)
    for end in (0, -1):
        while words and meant_words and words[end] == meant_words[end]:
            del words[end], meant_words[end]
    changed, original = "".join(words), "".join(meant_words)
    if changed == original + "s" or original == changed + "s":
        return 0
    if _NOT_A_DIGIT.sub("", changed) != (digits := _NOT_A_DIGIT.sub("", original)) and digits:
        return 0
    letters = len(LETTER.findall(original))
    is_reordered = sorted(changed) == sorted(original)
    if 0 < letters < _LETTERS_PER_EDIT and (
        edits > 1 or (len(changed) == len(original) and not is_reordered)
    ):
        return 0
    if edits > max(1, len(original) // 3) and original:
        return 0
    shortness = max(_TELLING_LENGTH - max(letters or len(meant), _LETTERS_PER_EDIT), 0)
    extra_edits = max(edits - max(1, len(original) // _TELLING_LENGTH), 0)
    return float(_PER_EDIT**extra_edits / 3**shortness)
