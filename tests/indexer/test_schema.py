import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from packlens.indexer.store import schema


def test_the_migrations_make_the_schema(location, opened):
    with opened(location)._store.write() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        for table in schema.metadata.tables.values():
            made = sa.inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert made == table.primary_key.columns.keys()


def test_a_deleted_rows_key_is_never_used_again(stocked):
    def last_keys():
        with stocked._store.read() as connection:
            return [connection.scalar(sa.func.max(table.c.key).select()) for table in (schema.products, schema.photos)]

    before, copy = last_keys(), stocked.image(stocked.product("honey").photos[0].image)
    product = stocked.product("honey").product
    stocked.remove("honey")
    stocked.add(product, [copy])
    assert last_keys() == [key + 1 for key in before]
