import shutil
from pathlib import Path

import click

from panguan.errors import InvalidInput


@click.command("init")
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.pass_obj
def init_directory(config: Path | None, directory: Path) -> None:
    """Write a starter config.yaml and policies/ into DIRECTORY. No file is overwritten."""
    from panguan.policy.source_bundle import BUNDLED_DIRECTORY

    config = config or directory / "config.yaml"
    if config.exists():
        raise InvalidInput(f"{config} exists. Move it, or name another directory.")
    policies = [path for path in (BUNDLED_DIRECTORY / "policies").rglob("*") if path.is_file()]
    targets = {BUNDLED_DIRECTORY / "config.yaml": config}
    targets |= {path: config.parent / path.relative_to(BUNDLED_DIRECTORY) for path in policies}
    try:
        for source, target in targets.items():
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
    except OSError as error:
        raise InvalidInput(f"{error.filename}: {error.strerror}") from None
    click.echo(f"Wrote {config.absolute()} and {config.absolute().parent / 'policies'}. Next: panguan serve")
