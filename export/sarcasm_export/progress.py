"""Progress lines. They go to stderr, so that stdout holds results alone."""

import click


def say(message: str) -> None:
    click.echo(message, err=True)
