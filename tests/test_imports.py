"""What import-linter's contracts cannot say about the imports."""

from graphlib import TopologicalSorter

import grimp

from tests.helpers import ROOT

PACKAGES = ("phonotope", "phonotope_plugins", "phonotope_app", "phonotope_resources")


def test_no_module_imports_itself_through_others():
    """Imports inside functions count too. A cycle raises CycleError, which names its modules."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_the_engine_has_at_most_six_modules_at_its_top():
    assert len(list((ROOT / "engine" / "phonotope").glob("*.py"))) <= 6
