"""An experiment's report as one self-contained HTML page."""

import base64
from html import escape

from phonotope.charts.figure import Style, figure_bytes
from phonotope.experiments.replication import (
    Command,
    ExperimentReport,
    Heading,
    ReportFigure,
    ReportTable,
)

_CSS = """
body { font: 15px/1.45 sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse } td, th { padding: .25em .7em; border-bottom: 1px solid #ccc }
th { text-align: left } td + td, th + th { text-align: right } img { max-width: 100% }
pre { white-space: pre-wrap; background: #f3f3f3; padding: .6em }
h2 { margin-top: 1.8em; border-bottom: 2px solid #ccc }
"""


def html_page(report: ExperimentReport) -> str:
    title = escape(report.title)
    body = "".join(map(_html, report.blocks))
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_CSS}</style>'
    return f'<!doctype html><html lang="en">{head}<h1>{title}</h1>{body}</html>'


def _html(block: str | Heading | Command | ReportTable | ReportFigure) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    if isinstance(block, Heading):
        return f"<h2>{escape(block.text)}</h2>"
    if isinstance(block, Command):
        return f"<pre>{escape(block.text)}</pre>"
    title = escape(block.title)
    if isinstance(block, ReportFigure):
        image = base64.b64encode(figure_bytes(block.scene, Style(width=170, font=10), ".svg"))
        return (
            f'<h3>{title}</h3><img alt="{title}" src="data:image/svg+xml;base64,{image.decode()}">'
        )
    rows = ["".join(f"<th>{escape(name)}</th>" for name in block.columns)]
    rows += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in block.rows]
    return f"<h3>{title}</h3><table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
