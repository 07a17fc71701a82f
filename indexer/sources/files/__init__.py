"""From the bytes of a CSV or a workbook to rows of text."""
