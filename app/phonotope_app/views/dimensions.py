"""The curse of dimensionality: a chart that needs neither a run nor data."""

from phonotope.charts.chart_input import ViewState
from phonotope.charts.run_data import RunContext
from phonotope.spec import RunSpec
from phonotope_app.state.workspace import Workspace
from phonotope_app.views.chart import ChartView


class DimensionsView(ChartView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Dimensions")

    def subject(self) -> tuple[RunContext, ViewState]:
        return RunContext("nothing", RunSpec(method="", paths=())), ViewState()
