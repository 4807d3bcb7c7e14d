"""What the window says of a job while it runs."""

from phonotope.jobs.job import Job

_COMPILING = "compiling for this processor, which is done only once"


def describe(job: Job, *, compiling: bool) -> str:
    """A job's line in the status bar. `compiling` is true if any worker is compiling kernels."""
    if job.compiling or (job.state == "waiting" and compiling):
        return f"{job.title}: {_COMPILING}"
    if job.state == "waiting":
        return f"{job.title}: waiting"
    if job.command.stop or job.command.paused:
        return f"{job.title}: {'stopping' if job.command.stop else 'paused'}"
    text, left = job.text or "starting", job.seconds_left
    if left is not None:
        text += f", {left:.0f} s left" if left < 100 else f", {left / 60:.0f} min left"
    return f"{job.title}: {text}" if job.title else text
