"""The options that commands take, each described once."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def _help(text: str) -> Parameter:
    return Parameter(help=text, json_list=False)


Words = list[str] | None

Files = Annotated[list[Path], _help("CSV, TSV, xlsx, Parquet or JSON Lines, gzipped or not.")]
Label = Annotated[str | None, _help("The column that says which rows are known anomalies.")]
Anomaly = Annotated[Words, _help("A label that means anomaly. Repeat for more.")]
Normal = Annotated[Words, _help("A label that means normal. Repeat for more.")]
Clean = Annotated[bool, _help("The rows are known to be normal: learn them, to judge later files.")]
Id = Annotated[Words, _help("A column that names rows. It is shown, and kept out of the model.")]
Ignore = Annotated[Words, _help("A column to keep out of the model. Repeat for more.")]
Missing = Annotated[Words, _help("A number that means missing, or none; replaces the guess.")]
Method = Annotated[str, _help("The detector; `oddrow methods` lists them. The default is auto.")]
Methods = Annotated[Words, _help("A detector to compare, or all. Repeat for more.")]
Settings = Annotated[Words, _help("PARAMETER=VALUE for the method. Repeat for more.")]
Cost = Annotated[float | None, _help("With labels: how many false alarms one miss is worth.")]
Sheet = Annotated[str | None, _help("The workbook's sheet to read.")]
Encoding = Annotated[str | None, _help("The text encoding, if it is not recognised.")]
Top = Annotated[int | None, _help("Flag and show this many rows, in place of the default cut.")]
FalseAlarms = Annotated[float | None, _help("The share of normal rows to flag, such as 0.01.")]
SplitBy = Annotated[str | None, _help("Keep these groups together; for dates, fit on the past.")]
Out = Annotated[
    Path | None,
    _help("Write every row with score, flag and reason: .csv, .xlsx, .parquet, .jsonl."),
]
Save = Annotated[Path | None, _help("Write the model, for `oddrow score`.")]
Model = Annotated[Path, _help("A file from `oddrow scan --save`.")]
Json = Annotated[bool, _help("Print the result as JSON.")]
