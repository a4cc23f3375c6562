"""Reading the audit trail: entries and events as one list, its exports and the report for a period."""
