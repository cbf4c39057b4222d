"""What a running command works with: the settings, the service and the user's name."""

import getpass
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from panguan.service import Panguan
    from panguan.settings import Settings


def open_settings() -> Settings:
    from panguan.settings import load_settings

    return load_settings(click.get_current_context().find_root().obj)


def open_service() -> Panguan:
    """Return a service without background jobs. It is closed when the command ends."""
    from panguan.service import Panguan

    return click.get_current_context().with_resource(Panguan(open_settings()))


def get_author() -> str:
    try:
        return getpass.getuser()
    except OSError, KeyError:
        return "local"
