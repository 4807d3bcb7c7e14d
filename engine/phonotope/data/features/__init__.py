"""Running a front end over recordings, and keeping its frames."""
