"""The built-in learners, one package each."""
