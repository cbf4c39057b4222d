from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from panguan.cli.context import open_service
from panguan.cli.printing import echo_text, json_option, print_json, print_table
from panguan.errors import InvalidInput

if TYPE_CHECKING:
    from panguan.lab.train.trainer import Example, TrainingReport

_PATH = click.Path(path_type=Path)


@click.command("train")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=_PATH)
@click.option("-o", "--output", required=True, type=_PATH, help="The model file, such as models/abuse.json.")
@click.option("--column", help="The column of texts.")
@click.option("--label", help="The column of labels: 1 or reject for harmful, 0 or pass for harmless.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--benign", multiple=True, type=_PATH, help="Harmless texts like those it will meet. May be repeated.")
@click.option("--benign-column", help="The column of texts in those files.")
@click.option("--from-ledger", is_flag=True, help="Learn from reviewers' final decisions, alone or beside FILEs.")
@click.option("--policy", help="With --from-ledger: whose decisions. By default `default`.")
@click.option("--since", help="With --from-ledger: an age such as 90d, or a time.")
@click.option("--prevalence", type=float, help="The share of harmful texts to assume. Lower flags less.")
@json_option
def train_scorer(files: tuple[Path, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Learn a scorer from labelled texts, and report its quality on texts that it has not seen."""
    from panguan.lab.tables import write_atomically
    from panguan.lab.train.trainer import train

    if not (files or options["from_ledger"]):
        raise click.UsageError("Give a labelled FILE, or --from-ledger.")
    if (options["policy"] or options["since"]) and not options["from_ledger"]:
        raise click.UsageError("--policy and --since go with --from-ledger.")
    _check_output_path(output)
    examples = _load_examples(files, options)
    columns = options["column"], options["benign_column"]
    benign_texts = [text for path in options["benign"] for text in _load_benign_texts(path, *columns)]
    scorer, report = train(examples, benign_texts, prevalence=options["prevalence"])
    with write_atomically(output) as file:
        file.write(scorer.dumps().encode())
    if as_json:
        print_json({"model": str(output), **asdict(report)})
    else:
        _print_report(output, report)
    for warning in report.warnings:
        click.echo(f"Warning: {warning}", err=True)


def _check_output_path(output: Path) -> None:
    """Refuse a bad `output` before training, which can take minutes."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        header = b""
        if output.exists():
            with output.open("rb") as file:
                header = file.read(200)
    except OSError as error:
        raise InvalidInput(f"{output}: cannot be written: {error.strerror}") from error
    if header and b"panguan-scorer" not in header:
        raise InvalidInput(f"{output} exists and is not a model file, so it is not replaced. Choose another name.")


def _load_examples(files: tuple[Path, ...], options: dict[str, Any]) -> list[Example]:
    from panguan.lab.tables import read_labelled
    from panguan.lab.train.trainer import Example

    examples = [
        Example(text, harmful)
        for path in files
        for _, text, harmful in read_labelled(path, options["column"], options["label"], sheet=options["sheet"])
    ]
    if not options["from_ledger"]:
        return examples
    from panguan.lab.train.ledger_examples import iter_reviewed_examples

    service = open_service()
    engine = service.policies.get_engine(options["policy"] or "default")
    reviewed = list(iter_reviewed_examples(service.store, engine, options["since"]))
    if not reviewed:
        raise InvalidInput(f'No text of the policy "{engine.policy.name}" has been reviewed. See --policy and --since.')
    # Without rule features, the texts from files would teach the model that no rule fires on them.
    return reviewed + [
        Example(example.text, example.label, engine.extract_features(engine.evaluate(example.text).findings))
        for example in examples
    ]


def _load_benign_texts(path: Path, column: str | None, benign_column: str | None) -> list[str]:
    from panguan.lab.tables import open_table, read_texts

    if benign_column is None and column in open_table(path).header:
        benign_column = column
    try:
        texts = [text for text in read_texts(path, benign_column) if text.strip()]
    except InvalidInput as error:
        raise InvalidInput(error.message.replace("--column", "--benign-column")) from None
    if not texts:
        raise InvalidInput(f"{path}: it contains no text.")
    return texts


def _print_report(output: Path, report: TrainingReport) -> None:
    repeats = f", without {report.duplicates:,} repeats" if report.duplicates else ""
    echo_text(f"{output}: trained on {report.examples:,} texts, {report.positives:,} harmful{repeats}.")
    click.echo(
        f"Held out, at 0.5: accuracy {report.accuracy:.3f}, precision {report.precision:.3f}, "
        f"recall {report.recall:.3f}; AUC {report.auc:.3f}."
    )
    if report.benign_flagged is not None:
        click.echo(f"Benign texts flagged, held out: {report.benign_flagged:.1%} of {report.benign:,}.")
    rows = []
    for bucket in report.calibration:
        score_range = f"{bucket.low:.1f}-{bucket.high:.1f}"
        rows.append((score_range, f"{bucket.examples:,}", f"{bucket.predicted:.2f}", f"{bucket.observed:.2f}"))
    title = f"\nCalibration, if {report.prevalence:.0%} of texts are harmful"
    title += f" (mean error {report.calibration_error:.3f})"
    print_table(["score", "texts", "predicted", "observed"], rows, title)
    click.echo("\nName it in a policy under `models: {NAME: PATH}`, and write a rule such as `models.NAME >= 0.5`.")
