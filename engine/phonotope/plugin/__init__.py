"""All that a plugin author imports.

Each name is loaded when it is first used, so that declaring a plugin loads neither scikit-learn
nor numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phonotope.arrays import Array as Array
    from phonotope.arrays import Floats as Floats
    from phonotope.arrays import Ints as Ints
    from phonotope.arrays import Report as Report
    from phonotope.audio.files import AudioFile as AudioFile
    from phonotope.charts.chart_input import ChartInput as ChartInput
    from phonotope.charts.lesson_input import LessonInput as LessonInput
    from phonotope.charts.palette import rgba as rgba
    from phonotope.charts.palette import shaded as shaded
    from phonotope.charts.plots import bar_chart as bar_chart
    from phonotope.charts.plots import line_plot as line_plot
    from phonotope.charts.scatter import add_points as add_points
    from phonotope.charts.scatter import colour_options as colour_options
    from phonotope.charts.scatter import row_colours as row_colours
    from phonotope.charts.scene import FAINT as FAINT
    from phonotope.charts.scene import INK as INK
    from phonotope.charts.scene import PAPER as PAPER
    from phonotope.charts.scene import Cells as Cells
    from phonotope.charts.scene import Dots as Dots
    from phonotope.charts.scene import Lines as Lines
    from phonotope.charts.scene import Picture as Picture
    from phonotope.charts.scene import Scene as Scene
    from phonotope.charts.scene import Shapes as Shapes
    from phonotope.charts.scene import Targets as Targets
    from phonotope.charts.scene import Texts as Texts
    from phonotope.charts.scene import around as around
    from phonotope.data.corpus import Corpus as Corpus
    from phonotope.data.corpus import Recording as Recording
    from phonotope.data.corpus import Tier as Tier
    from phonotope.data.frontend import Features as Features
    from phonotope.data.frontend import FrameStream as FrameStream
    from phonotope.data.frontend import FrontEnd as FrontEnd
    from phonotope.data.tables.table import Table as Table
    from phonotope.errors import InputError as InputError
    from phonotope.model.model import Model as Model
    from phonotope.plugin.chart import Chart as Chart
    from phonotope.plugin.descriptors import Example as Example
    from phonotope.plugin.descriptors import Exporter as Exporter
    from phonotope.plugin.descriptors import FrontEndKind as FrontEndKind
    from phonotope.plugin.descriptors import Method as Method
    from phonotope.plugin.descriptors import Preset as Preset
    from phonotope.plugin.descriptors import Reader as Reader
    from phonotope.plugin.descriptors import StageKind as StageKind
    from phonotope.plugin.learner import Classifier as Classifier
    from phonotope.plugin.learner import CodebookLearner as CodebookLearner
    from phonotope.plugin.learner import Learner as Learner
    from phonotope.plugin.learner import ProbabilisticClassifier as ProbabilisticClassifier
    from phonotope.plugin.learner import Validation as Validation
    from phonotope.plugin.lesson import Control as Control
    from phonotope.plugin.lesson import Lesson as Lesson
    from phonotope.plugin.lesson import Setup as Setup
    from phonotope.plugin.onnx_graph import Graph as Graph
    from phonotope.plugin.params import param as param
    from phonotope.plugin.params import parameters as parameters
    from phonotope.plugin.parts import Assignment as Assignment
    from phonotope.plugin.parts import Bigrams as Bigrams
    from phonotope.plugin.parts import ClusterCountChoice as ClusterCountChoice
    from phonotope.plugin.parts import Components as Components
    from phonotope.plugin.parts import Documents as Documents
    from phonotope.plugin.parts import Fuzziness as Fuzziness
    from phonotope.plugin.parts import KeptStep as KeptStep
    from phonotope.plugin.parts import Mixture as Mixture
    from phonotope.plugin.parts import Neighbourhood as Neighbourhood
    from phonotope.plugin.parts import Part as Part
    from phonotope.plugin.parts import PrototypeLabels as PrototypeLabels
    from phonotope.plugin.parts import RateDistortion as RateDistortion
    from phonotope.plugin.parts import SampleUpdate as SampleUpdate
    from phonotope.plugin.parts import UnitClusters as UnitClusters
    from phonotope.plugin.parts import Window as Window
    from phonotope.plugin.pipeline import Pipeline as Pipeline
    from phonotope.plugin.snapshot import Snapshot as Snapshot
    from phonotope.plugin.stage import Analysis as Analysis
    from phonotope.plugin.stage import Sizes as Sizes
    from phonotope.plugin.stage import Stage as Stage

_NAMES_BY_MODULE = {
    "phonotope.charts.chart_input": "ChartInput",
    "phonotope.charts.lesson_input": "LessonInput",
    "phonotope.charts.plots": "bar_chart line_plot",
    "phonotope.charts.palette": "rgba shaded",
    "phonotope.charts.scatter": "add_points colour_options row_colours",
    "phonotope.charts.scene": (
        "FAINT INK PAPER Cells Dots Lines Picture Scene Shapes Targets Texts around"
    ),
    "phonotope.plugin.chart": "Chart",
    "phonotope.plugin.descriptors": "Example Exporter FrontEndKind Method Preset Reader StageKind",
    "phonotope.plugin.learner": (
        "Classifier CodebookLearner Learner ProbabilisticClassifier Validation"
    ),
    "phonotope.plugin.lesson": "Control Lesson Setup",
    "phonotope.plugin.onnx_graph": "Graph",
    "phonotope.plugin.params": "param parameters",
    "phonotope.plugin.parts": (
        "Assignment Bigrams ClusterCountChoice Components Documents Fuzziness KeptStep Mixture "
        "Neighbourhood Part PrototypeLabels RateDistortion SampleUpdate UnitClusters Window"
    ),
    "phonotope.plugin.pipeline": "Pipeline",
    "phonotope.plugin.snapshot": "Snapshot",
    "phonotope.plugin.stage": "Analysis Sizes Stage",
    "phonotope.data.frontend": "Features FrameStream FrontEnd",
    "phonotope.audio.files": "AudioFile",
    "phonotope.data.corpus": "Tier Recording Corpus",
    "phonotope.data.tables.table": "Table",
    "phonotope.model.model": "Model",
    "phonotope.arrays": "Array Floats Ints Report",
    "phonotope.errors": "InputError",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker would take every misspelt name for one of these.
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)
