from covey.tables.schema.apply import written  # noqa
