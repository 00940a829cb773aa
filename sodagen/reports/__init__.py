"""Pages, charts, spreadsheets, and the wording in each language."""
