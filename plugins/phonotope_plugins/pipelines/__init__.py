"""The built-in pipelines, one package each."""
