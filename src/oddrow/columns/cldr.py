"""Month names and currency signs of the world's languages, from Babel's copy of Unicode CLDR.

Languages are loaded one by one, most widespread first, and only until one fits.
"""

import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import Any

# CLDR's signs that are short words. To look one up there would load every language.
CURRENCY_WORDS = frozenset(
    """afl ar b/ br bs bss cf cfp cfpf cg d da db din dkr dt e ecu esc f fb fbu fc fcfa fcfp fdj fg
    ft g gs ikr k kg km kn kr ksh kz kč kčs l le lekë ls m mk mtn naf nfk nis nkr nu p q r rf rm rp
    rs s s/ soʻm sr tsh um up ush vt zig zł ös δρχ ден дин зл км крб кч лв лсл р сом сўм тл тмт щд
    أم جس رإ ریال ރ ብር 元""".split()  # noqa: RUF001, SIM905
)

_NEARLY_ALL = 0.97


def month_names(cells: Mapping[tuple[str, ...], int]) -> list[str]:
    """Each month's spellings, between spaces, in the language that names it in most cells.

    `cells` counts the cells that have each set of words. Empty if no language fits half of them.
    """
    words, total = {word for some in cells for word in some}, sum(cells.values())
    best: dict[str, int] = {}
    most = total / 2
    for language in dict.fromkeys(locale.split("_")[0] for locale in _locales()):
        names = _months(language)
        names = {w: month for w in words if (month := _month_meant(w, names))} | names
        if (count := sum(n for some, n in cells.items() if names.keys() & some)) > most:
            best, most = names, count
        if most >= _NEARLY_ALL * total:
            break
    spelt = [sorted(name for name in best if best[name] == month) for month in range(1, 13)]
    return list(map(" ".join, spelt)) if best else []


def is_currency_code(word: str) -> bool:
    if len(word) != 3:
        return False
    from babel.core import get_global

    return word.upper() in get_global("all_currencies")


def is_currency(word: str) -> bool:
    """For a lower-case word without periods, such as sek, kr or rs."""
    return word in CURRENCY_WORDS or is_currency_code(word)


def _month_meant(word: str, names: dict[str, int]) -> int | None:
    """People drop accents, and abbreviate in ways of their own: fevr, Mrz."""

    def abbreviates(short: str, name: str) -> bool:
        letters = iter(name[1:])
        is_contraction = short[0] == name[0] and all(letter in letters for letter in short[1:])
        return name.startswith(short) or (is_contraction and not set(short) & set("aeiou"))

    months = {n for name, n in names.items() if abbreviates(_bare(word), _bare(name))}
    return months.pop() if len(months) == 1 and len(word) >= 3 else None


def _bare(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))


@cache
def _months(language: str) -> dict[str, int]:
    names: dict[str, int] = {}
    for widths in _locale(language).months.values():
        for by_month in widths["wide"], widths["abbreviated"]:
            for month, name in by_month.items():
                word = unicodedata.normalize("NFKC", name).lower().rstrip(".").split()[-1]
                if not any(map(str.isdigit, word)):
                    names[word] = month
    return names


def _locale(name: str) -> Any:
    from babel import Locale

    return Locale.parse(name)


@cache
def _locales() -> list[str]:
    """Each official language, alone and in each of its territories."""
    from babel import localedata
    from babel.core import get_global

    places: dict[str, list[str]] = {}
    for territory, languages in get_global("territory_languages").items():
        for language, facts in languages.items():
            if facts["official_status"] in ("official", "de_facto_official"):
                places.setdefault(language, [language]).append(f"{language}_{territory}")
    known = set(localedata.locale_identifiers())
    widest_first = sorted(places.values(), key=len, reverse=True)
    return [name for names in widest_first for name in names if name in known]
