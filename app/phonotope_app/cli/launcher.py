"""`phonotope launcher`."""

import click


@click.command()
def launcher() -> None:
    """Add Phonotope to the desktop's applications, and let it open .phonotope files."""
    from phonotope_app.desktop import add_launcher

    for path in add_launcher():
        click.echo(f"Wrote {path}")
