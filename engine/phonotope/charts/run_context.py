"""The last caller of these names is the app's `lessons.lessons`. Delete this file with that use."""

from phonotope.spec import RunSpec
from phonotope.store.run import Run, run_of_model

__all__ = ["RunContext", "run_of_model"]


class RunContext(Run):
    def __init__(self, key: str, spec: RunSpec) -> None:
        super().__init__(spec=spec, name="", id=key)

    @staticmethod
    def of(run: Run) -> "RunContext":
        return run.for_views()  # type: ignore[return-value]
