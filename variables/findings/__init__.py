"""Rules that find problems in definitions, values and consumers, and the findings that they keep."""
