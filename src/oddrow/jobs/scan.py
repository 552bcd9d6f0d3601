"""From a table to its odd rows, with a new model."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from oddrow.columns.frames import as_frame
from oddrow.columns.names import Names
from oddrow.files import PathLike
from oddrow.io.dataset import paths_in
from oddrow.io.write.geojson import check_geojson
from oddrow.jobs.export import export
from oddrow.jobs.fitting import fit
from oddrow.jobs.gate import check_before_work, checks_named, enforced
from oddrow.jobs.in_time import in_time
from oddrow.jobs.indexed import columns_in, with_levels
from oddrow.jobs.label_array import with_labels
from oddrow.jobs.models import configured, skip_more_rules
from oddrow.jobs.options import Options, reading_options
from oddrow.jobs.outcome import DEFAULT_TOP, Outcome
from oddrow.jobs.outputs import Outputs
from oddrow.jobs.result import Result
from oddrow.jobs.roles import ColumnRoles
from oddrow.jobs.sampling import TrainingSample
from oddrow.jobs.top_cut import check_cut, cut_below_top
from oddrow.locations import Location
from oddrow.messages import InputError, passing_on_notes
from oddrow.review.verdicts import Verdicts
from oddrow.streaming.runner import running_on
from oddrow.streaming.scored_dataset import ScoredDataset
from oddrow.streaming.scoring import Scoring


def scan(
    data: Any,
    *,
    query: str | None = None,
    label: Any = None,
    anomaly: Any = None,
    normal: Any = None,
    id: Names = None,
    ignore: Names = None,
    types: Mapping[str, str] | None = None,
    within: Names = None,
    time: str | None = None,
    entity: Names = None,
    rows_are: str | None = None,
    label_delay: str | float | timedelta | None = None,
    split_by: str | None = None,
    clean: bool = False,
    verdicts: Any = None,
    method: Any = "auto",
    set: Mapping[str, Any] | None = None,
    cost: float | None = None,
    top: int | None = None,
    false_alarms: float | None = None,
    skip_rules: Names = None,
    fail_on: Names = None,
    out: PathLike | None = None,
    findings: PathLike | None = None,
    targets: PathLike | None = None,
    events: PathLike | None = None,
    report: PathLike | None = None,
    save: PathLike | None = None,
    scheduler: str | None = None,
    geochem: bool = False,
    log_ratios: bool = False,
    commodity: str | None = None,
    coords: Sequence[str] | None = None,
    sites: Any = None,
    radius: float | None = None,
    crs: str | int | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    keep_rows: bool = False,
) -> Result:
    """Fit a model to files, a frame or an array, and score its rows.

    data: a path, a list of paths, a frame, an array, Arrow data, a dict or a list of dicts.
        A path may be an s3:// URL, a database's URL or file, or "-" for standard input.
    query: for a database, the SQL that selects the rows.
    label: the column that marks known anomalies, or an array with a label for each row.
    anomaly, normal: the label, or labels, that mean each.
    id: columns that name rows, and are shown but not modelled.
    ignore: columns to leave out.
    types: kinds of columns, as {"mcc": "category"}: number, category, date, id or text.
    within: columns that give groups; each row is judged against its own.
    time: a column of dates or numbers; each row is also judged against others in time.
    entity: with time, columns that say whose row it is: an account, a card or a machine.
    rows_are: with time, "events" or "readings"; by default, steady long runs are readings.
    label_delay: with time, how long after its row a label becomes known, as "7d".
    split_by: to measure quality, a column of dates to test forward in, or of groups to keep
        together, or "none" for random folds. By default, the rows' own date if they have one.
    clean: the rows are normal, so learn them to judge later ones.
    verdicts: reviewed rows to learn from: a file or a frame, or a list of them.
    method: a detector or its name, or a detector of scikit-learn or PyOD.
    set: the method's parameters, by name.
    cost: with labels, how many false alarms one miss is worth.
    top: flag and list this many rows.
    false_alarms: the share of normal rows to flag.
    skip_rules: rules to turn off, by name, by kind such as "shape", or "all".
    fail_on: checks among "flags", "findings" and "drift". If one fails, the outputs are written
        and then GateError is raised.
    out: a file, or a folder/ of Parquet parts, for every row with its score, flag and reason.
    findings: a file for the cells that break a rule.
    targets: with geochem, a file for groups of neighbouring high samples, ranked.
    events: with time, a file for the runs of flagged rows, a line each.
    report: a file for an HTML page.
    save: a file for the model.
    scheduler: the address of a Dask cluster to run on.
    geochem: read assays, and look for enrichment.
    log_ratios: with geochem, use centred log-ratios.
    commodity: with geochem, the element to look for, with its pathfinders, such as "Au".
    coords: the east and north columns, in degrees or metres.
    sites: a file or frame of known deposits, which give the labels.
    radius: how near a site counts, in km.
    crs: the system of coordinates in metres, such as "EPSG:28350", for GeoJSON.

    These settle how a file is read, where that is not recognised:

    missing: numbers or words that stand for a gap, or "none".
    sheet: the workbook's sheet.
    encoding: the text encoding.
    separator: one character, "tab" or "space".
    header: the header's line number, or "none".
    decimal: the decimal mark, "point" or "comma".
    dates: the order in 01/02/2024, "dmy" or "mdy".
    keep_rows: read every row under the header as data, and skip no total or footer.
    """
    options, reading = Options.among(locals()), reading_options(locals())
    cut = {"cost": cost, "false_alarms": false_alarms}
    settings = {**(set or {}), **{name: value for name, value in cut.items() if value is not None}}
    (model,) = configured([method], settings)
    skip_more_rules(model, skip_rules)
    if save is not None:
        model.check_savable()
    check_cut(top, false_alarms, cost)
    checks = checks_named(fail_on)
    if top is not None and "flags" in checks:
        raise InputError("--top flags rows in any table, so leave out --fail-on flags or --top.")
    if clean and sites is not None:
        raise InputError("--sites marks anomalies and --clean says there are none; give only one.")
    if targets is not None and not (geochem and (coords or sites is not None or crs)):
        raise InputError("--targets groups high samples by place: add --geochem and --coords X Y.")
    outputs = Outputs.of(out, save, report, findings, targets, events)
    outputs.check_events(time is not None)
    others = paths_in(sites) + _files_of(verdicts)
    with passing_on_notes() as notes:
        check_before_work(checks, model.learns_rules, is_scan=True)
        dataset = outputs.open_input(
            with_levels(data, columns_in(options)), reading, scheduler, others
        )
        dataset, options = with_labels(dataset, options, data)
        reviews = Verdicts.read([] if verdicts is None else verdicts)
        with running_on(scheduler) as run, dataset.naming():
            roles = ColumnRoles.of(as_frame(dataset.first), options, reading)
            if outputs.need_positions:
                check_geojson(roles.places.coordinates if roles.places else None)
            dataset, roles, carried = in_time(dataset, roles, options, clean)
            sample = TrainingSample.of(dataset, roles, reviews, run)
            if top is not None:
                model.set_params(contamination=min(1.0, top / max(int(sample.starts[-1]), 1)))
            info, known = fit(model, sample, roles, reviews, clean)
            model = model.with_history(carried)
            n_top = top or DEFAULT_TOP
            scored_dataset = ScoredDataset(
                dataset, Scoring.of(model, n_top + len(info.reviewed.rows), known)
            )
            scored_dataset.find_repeats(run, outputs.have_types)
            is_final = sample.weights is None and not scored_dataset.scoring.searched
            if top is not None and not (is_final and info.verdicts is None):
                scored_dataset = cut_below_top(scored_dataset, top, info.reviewed, run)
            del sample
            outcome = Outcome(scored_dataset, n_top, others, notes, info, checks)
            export(outcome, outputs, run)
    return enforced(Result(outcome, data))


def _files_of(verdicts: Any) -> tuple[Location, ...]:
    items = verdicts if isinstance(verdicts, list | tuple) else [verdicts]
    return tuple(path for item in items for path in paths_in(item))
