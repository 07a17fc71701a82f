"""The evaluation report: one HTML page, with CSV and JSON beside it."""
