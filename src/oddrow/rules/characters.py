"""What texts without a format are made of: an email has an @, and a name has no digit."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Floats
from oddrow.modelfile.tags import stored
from oddrow.rules.batch import Batch
from oddrow.rules.rule import FLAG_ODDS, LEAST_KEPT, Wording
from oddrow.rules.texts import LETTERS, TextRule, Texts, matches

# A control character, UTF-8 read as Latin-1, or another script's letter within a Latin word.
_GARBLED = (
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]|[\xc2\xc3][\xa0-\xbf]"
    r"|[A-Za-z][\u0400-\u1dff]|[\u0400-\u1dff][A-Za-z]"
)
_MIXED_CASE = "a small letter among capitals"
# Each with its pattern, and the weights of lacking it and of having it, against the other rows.
_CHARACTERS = {
    "an @": ("@", 10.0, 0.1),
    "a dot": (r"\.", 0.5, 0.0),
    "a letter": (f"[{LETTERS}]", 1.0, 0.3),
    "a digit": ("[0-9]", 0.1, 0.03),
    "a symbol": (r"[*^~|\\=<>{}]", 0.0, 1.0),
    _MIXED_CASE: ("[A-Z].*[a-z]|[a-z].*[A-Z]", 0.0, 0.5),
    "a garbled character": (_GARBLED, 0.0, 3.0),
}
_MATTERS_OF_STYLE = "a symbol", _MIXED_CASE  # a finding at most
_LEAST_ODDS = 5  # below which a rule is not worth its pass over the text


@stored("rule-characters", kw_only=True)
class Characters(TextRule):
    what: str
    pattern: str
    required: bool  # or else forbidden
    weight: float

    kind = "shape"

    @property
    def name(self) -> str:
        return f"{super().name}:{self.what.split()[1]}"

    @property
    def sentence(self) -> str:
        what = self.what if self.required else f"no {self.what.partition(' ')[2]}"
        return f"{self.column} has {what}"

    def odds(self, text: pl.Series, training: bool) -> Floats:
        broken = matches(text, self.pattern) != self.required
        most = 0.9 * FLAG_ODDS if self.what in _MATTERS_OF_STYLE else np.inf
        return np.asarray(broken * min(self.weight * self.rarity(training), most))

    def describe(self, batch: Batch) -> list[Wording]:
        fault = f"{'lacks' if self.required else 'has'} {self.what} {self.record(batch)}"
        return [Wording(f"{cell} {fault}") for cell in batch.named(self.column)]


def character_rules(name: str, texts: Texts) -> Iterator[Characters]:
    total, patterns = int(texts.rows.sum()), {what: one[0] for what, one in _CHARACTERS.items()}
    if 2 * texts.rows[matches(texts.text, "[a-z]")].sum() > total:
        del patterns[_MIXED_CASE]
    tests = {what: pl.first().str.contains(pattern) for what, pattern in patterns.items()}
    for has in texts.text.to_frame().select(**tests):
        pattern, if_lacking, if_present = _CHARACTERS[what := has.name]
        having = int(texts.rows[has.to_numpy()].sum())
        required = 2 * having > total
        support = having if required else total - having
        weight = if_lacking if required else if_present
        if support >= LEAST_KEPT * total and weight * support > _LEAST_ODDS * (total - support + 1):
            yield Characters(
                column=name,
                support=support,
                breaches=total - support,
                what=what,
                pattern=pattern,
                required=required,
                weight=weight,
            )
