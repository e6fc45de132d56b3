"""The zoo as a table."""

from ..models.shipped import catalogue
from ..models.zoo import entry, list_models
from .tables import Table


def zoo_table() -> Table:
    shipped = {name: ", ".join(weights["classes"]) for name, weights in catalogue().items()}
    rows = [(name, shipped.get(name), entry(name).summary) for name in list_models()]
    note = (
        "Shipped weights know only the classes listed, not the papers' twelve or seven. `pigzoo train` teaches others."
    )
    return Table("", ("Model", "Shipped weights know", "What it is"), rows, f"\n{note}")
