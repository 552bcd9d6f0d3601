"""The options that commands take, each described once."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

_INPUT, _MODEL, _LABELS, _COLUMNS, _TIME, _OUTPUTS, _READING, _GEOLOGY = (
    Group(name, sort_key=place)
    for place, name in enumerate(
        (
            "Input",
            "Model",
            "Labels",
            "Columns",
            "Rows in time",
            "Outputs",
            "Reading, where it is not recognised",
            "Geology",
        )
    )
)


def _help(text: str, group: Group | None = None) -> Parameter:
    return Parameter(help=text, json_list=False, group=group)


Word = str | None
Words = list[str] | None

Files = Annotated[
    list[str],
    _help(
        "CSV, xlsx, Parquet or JSON Lines files, or folders or patterns of them, here or at s3://; "
        "a database's URL or file; or - for standard input.",
        _INPUT,
    ),
]
Model = Annotated[str, _help("A file from `oddrow scan --save`.", _INPUT)]

History = Annotated[Words, _help("Earlier rows to carry on from, in place of the model's.", _TIME)]

Method = Annotated[str, _help("The detector; `oddrow methods` lists them. Default: auto.", _MODEL)]
Methods = Annotated[Words, _help("A detector to compare, or all. Repeat for more.", _MODEL)]
Settings = Annotated[Words, _help("PARAMETER=VALUE for the method. Repeat for more.", _MODEL)]
Top = Annotated[int | None, _help("Flag and show this many rows.", _MODEL)]
FalseAlarms = Annotated[float | None, _help("The share of normal rows to flag, as 0.01.", _MODEL)]
Cost = Annotated[float | None, _help("With labels: the false alarms one miss is worth.", _MODEL)]
SkipRules = Annotated[
    Words,
    Parameter(name="--skip-rule"),
    _help("Turn off a rule by its name or its kind, or all. Repeat for more.", _MODEL),
]
Scheduler = Annotated[Word, _help("Run on the Dask cluster at this address.", _MODEL)]

Label = Annotated[Word, _help("The column that marks known anomalies.", _LABELS)]
Anomaly = Annotated[Words, _help("A label that means anomaly. Repeat for more.", _LABELS)]
Normal = Annotated[Words, _help("A label that means normal. Repeat for more.", _LABELS)]
Clean = Annotated[bool, _help("The rows are normal: learn them, to judge later files.", _LABELS)]
Verdicts = Annotated[
    Words, _help("A report's download, or a filled-in xlsx, to learn from.", _LABELS)
]

Out = Annotated[
    Word,
    _help(
        "Write every row with score, flag and reason: .csv, .xlsx, .parquet, .jsonl, .geojson, "
        "a folder/ of Parquet parts, or - for CSV on standard output.",
        _OUTPUTS,
    ),
]
Events = Annotated[Word, _help("With --time, write the runs of flagged rows.", _OUTPUTS)]
Findings = Annotated[Word, _help("Write a table of the cells that break a rule.", _OUTPUTS)]
Targets = Annotated[Word, _help("With --geochem: write groups of high samples, ranked.", _GEOLOGY)]
Report = Annotated[Word, _help("Write an HTML page to review and forward.", _OUTPUTS)]
Save = Annotated[Word, _help("Write the model, for `oddrow score`.", _OUTPUTS)]
FailOn = Annotated[
    Words, _help("flags, findings or drift: exit with 1 if found. Repeat for more.", _OUTPUTS)
]
Config = Annotated[Word, _help("A TOML file of options. The command line wins.", _INPUT)]
Json = Annotated[bool, _help("Print the result as JSON.", _OUTPUTS)]


@Parameter(name="*")
@dataclass(frozen=True)
class Meaning:
    label: Label = None
    anomaly: Anomaly = None
    normal: Normal = None
    id: Annotated[Words, _help("A column that names rows: shown, not modelled.", _COLUMNS)] = None
    ignore: Annotated[Words, _help("A column to leave out. Repeat for more.", _COLUMNS)] = None
    types: Annotated[
        Words, _help("COL=KIND: read it as number, category, date, id or text.", _COLUMNS)
    ] = None
    split_by: Annotated[
        Word, _help("Measure quality forward in these dates, or on whole groups; or none.", _LABELS)
    ] = None
    within: Annotated[Words, _help("Judge each row against its own group.", _COLUMNS)] = None
    time: Annotated[Word, _help("Also judge rows against others in this time.", _TIME)] = None
    entity: Annotated[Words, _help("Whose row it is, as an account. Repeat for more.", _TIME)] = (
        None
    )
    rows_are: Annotated[Word, _help("events or readings, if the guess is wrong.", _TIME)] = None
    label_delay: Annotated[Word, _help("How late labels become known, as 7d.", _TIME)] = None
    geochem: Annotated[bool, _help("Read assays, and look for enrichment.", _GEOLOGY)] = False
    log_ratios: Annotated[bool, _help("With --geochem: centred log-ratios.", _GEOLOGY)] = False
    commodity: Annotated[Word, _help("With --geochem: the element sought, as Au.", _GEOLOGY)] = None
    coords: Annotated[
        tuple[str, str] | None, _help("The east and north columns, in degrees or metres.", _GEOLOGY)
    ] = None
    sites: Annotated[Word, _help("A table of known deposits, as labels.", _GEOLOGY)] = None
    radius: Annotated[float | None, _help("How near a site counts, in km.", _GEOLOGY)] = None
    crs: Annotated[Word, _help("For GeoJSON from metres, as EPSG:28350.", _GEOLOGY)] = None


@Parameter(name="*")
@dataclass(frozen=True)
class Reading:
    query: Annotated[
        Word,
        Parameter(allow_leading_hyphen=True),
        _help("For a database: SQL that selects the rows.", _INPUT),
    ] = None
    missing: Annotated[Words, _help("A number or word for a gap, or none.", _READING)] = None
    sheet: Annotated[Word, _help("The workbook's sheet.", _READING)] = None
    encoding: Annotated[Word, _help("The text encoding.", _READING)] = None
    separator: Annotated[Word, _help("One character, or tab or space.", _READING)] = None
    header: Annotated[Word, _help("The header's line number, or none.", _READING)] = None
    decimal: Annotated[Word, _help("The decimal mark: point or comma.", _READING)] = None
    dates: Annotated[Word, _help("The order in 01/02/2024: dmy or mdy.", _READING)] = None
    keep_rows: Annotated[bool, _help("Skip no total, footer or other row.", _READING)] = False
