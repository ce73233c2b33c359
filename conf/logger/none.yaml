# No curves. The report still has those of validation.
