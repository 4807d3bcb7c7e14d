"""The chart tabs, the panels beside them, and the export of figures."""
