"""Compiles the kernels that the first map and the lessons need. The set-up runs this once."""

import phonotope
from phonotope.charts.chart_input import Selection
from phonotope.charts.run_data import RunData
from phonotope.jobs.control import JobControl
from phonotope_app.lessons import lessons


def main() -> None:
    phonotope.train("som", "example:english")
    for lesson in lessons.in_order():
        setup = lesson.setup_for({})
        run = None
        if setup.model or setup.run:
            run = lessons.prepare(JobControl(), setup)
        last_step = lessons.LessonStep.of(lesson, setup, run, -1, Selection())
        lessons.draw(RunData(lessons.shown_run_of(run)), last_step)


if __name__ == "__main__":
    main()
