from covey.tables.table import Table as ColumnChoice  # noqa
from covey.tables.schema.policy import choose_variables as choose_columns  # noqa
