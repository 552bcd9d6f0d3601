"""What the name of a column in a geologist's table says that it holds."""

import re

_SYMBOLS = (
    "li be b c n f na mg al si p s cl k ca sc ti v cr mn fe co ni cu zn ga ge as se br rb sr y zr "
    "nb mo ru rh pd ag cd in sn sb te i cs ba la ce pr nd sm eu gd tb dy ho er tm yb lu hf ta w re "
    "os ir pt au hg tl pb bi ra th u"
)
_METALS = (
    "aluminium aluminum antimony arsenic barium bismuth cadmium calcium chromium cobalt copper "
    "gold iron lead lithium magnesium manganese mercury molybdenum nickel niobium palladium "
    "phosphorus platinum potassium selenium silver sodium sulfur sulphur tantalum tellurium "
    "thorium tin titanium tungsten uranium vanadium zinc zirconium loi toc treo"
)
_UNITS = r"(?:pp[mbt]|pct|pc|perc(?:ent)?|wt|gp?t|[mun]g(?:kg|l|g)?)"
_SUBSTANCE = re.compile(
    rf"(?:(?:{'|'.join(_SYMBOLS.split())})(?:\d?o\d?t?)?|{'|'.join(_METALS.split())}){_UNITS}?"
)
# With one of these words, a column describes a sample or an assay but is none.
_ABOUT_AN_ASSAY = re.compile(
    r"[lum]?dl|lo[dqr]|limit|err|error|sd|[12]s|2sd|sigma|unc|method|lab|batch|flag|code|id|no|nr"
    r"|num|number|count|samples?|sites?|date|time|type|from|to|depth|length|width|interval|weight"
    r"|mass|rec|recovery|rqd|moisture|survey|year|zone|elev|elevation|rl|z|dip|azimuth|m|km|cm|mm"
)
_AXES = (r"x|e|east|easting|lon|long|lng|longitude|dlong", r"y|n|north|northing|lat|latitude|dlat")


def _words(name: str) -> list[str]:
    spelt = name.replace("%", " pct").replace("g/t", " gpt").replace("\u00b5", "u")
    return re.findall(r"[a-z0-9]+", spelt.casefold()) or [""]


def axis_of(name: str) -> int | None:
    """0 for a name such as X, MGA_East or longitude; 1 for Y, northing or lat."""
    words = _words(re.sub(r"([a-z])([A-Z])", r"\1 \2", name))
    if any(re.fullmatch(_UNITS, word) for word in words):
        return None
    found = [axis for axis in (0, 1) if any(re.fullmatch(_AXES[axis], word) for word in words)]
    return found[0] if len(found) == 1 else None


def names_degrees(name: str) -> bool:
    return any(re.fullmatch(r"d?(?:lat|long?)(?:itude)?|lng", word) for word in _words(name))


def coordinate_names(names: list[str]) -> list[str]:
    """Y and N are also elements: they are coordinates only beside an X and an E."""
    found = [name for name in names if axis_of(name) is not None]
    spelt = {tuple(_words(name)) for name in found}
    partner = {"y": "x", "n": "e"}
    return [n for n in found if tuple(partner.get(word, word) for word in _words(n)) in spelt]


def describes_a_sample(name: str) -> bool:
    return any(_ABOUT_AN_ASSAY.fullmatch(word) for word in _words(name))


def names_an_assay(name: str) -> bool:
    """An element or an oxide, first or last, as in Au_ppm or XRF_SiO2; or a unit such as ppm."""
    words = _words(name)
    named = _SUBSTANCE.fullmatch(words[0]) or _SUBSTANCE.fullmatch(words[-1])
    has_unit = len(words) > 1 and any(re.fullmatch(_UNITS, w) and w != "wt" for w in words)
    return bool(named or has_unit) and not describes_a_sample(name)
