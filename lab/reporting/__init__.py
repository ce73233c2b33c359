"""Maps, tables and the report. Nothing here loads torch or Lightning."""
