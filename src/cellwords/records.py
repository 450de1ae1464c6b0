"""The types of plain values, as JSON and tables hold them."""

from typing import Any

Record = dict[str, Any]
"""Values by name: an object of a JSON file, a row of a table, or a set of options."""
