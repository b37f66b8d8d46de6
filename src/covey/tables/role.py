"""The role of a column. Estimators use it too, so this module loads no table library."""

from enum import StrEnum


class Role(StrEnum):
    """What a column means.

    >>> Role("date").is_quantity, Role("id").is_usable
    (True, False)
    """

    NUMERIC = "numeric"
    ORDINAL = "ordinal"
    NOMINAL = "nominal"
    ASYMMETRIC = "asymmetric"  # a flag whose absence says little
    DATE = "date"
    TEXT = "text"
    ID = "id"
    CONSTANT = "constant"
    SOURCE = "source"  # what it says is in the columns derived from it

    @property
    def is_quantity(self) -> bool:
        """Whether its values have an order, and so are scaled."""
        return self in (Role.NUMERIC, Role.ORDINAL, Role.DATE)

    @property
    def is_category(self) -> bool:
        """Whether its values are only the same or different."""
        return self in (Role.NOMINAL, Role.ASYMMETRIC)

    @property
    def is_usable(self) -> bool:
        """Whether it can be clustered on."""
        return self.is_quantity or self.is_category
