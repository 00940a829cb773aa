"""BigQuery with a mock for a client. ZetaSQL, Google's analyzer of its SQL, judges each query.

The emulator takes whatever DuckDB does, so it cannot. Here DuckDB only gives the answers.
"""

from functools import cache
from unittest.mock import Mock

import duckdb
import polars as pl
from emulators import schema_field

from sodagen.settings.model import Settings
from sodagen.sources.duckdb import DuckDBSource
from sodagen.table import Type

INGESTED = "_PARTITIONTIME"
KINDS = {
    Type.INTEGER: "INT64",
    Type.FLOAT: "DOUBLE",
    Type.DECIMAL: "NUMERIC",
    Type.BOOLEAN: "BOOL",
    Type.TEXT: "STRING",
    Type.DATE: "DATE",
    Type.TIME: "TIME",
    Type.TIMESTAMP: "DATETIME",
    Type.ZONED: "TIMESTAMP",
    Type.NESTED: "JSON",
}


def assert_taken(statement, tables):
    """By ZetaSQL, on these tables of the dataset `shop`."""
    from zetasql.core import ServerError, ZetaSqlLocalService

    request = _request_on(tuple(tables))
    request.sql_statement = statement
    try:
        # Not `analyze`, which also unpacks the tree, and fails on a deep one.
        ZetaSqlLocalService.get_instance().wasm_client.call_grpc_func("ZetaSqlLocalService_Analyze", request)
    except ServerError as error:
        raise AssertionError(f"{error}: {statement[:3000]}") from None


@cache
def _request_on(tables):
    from zetasql import types as z
    from zetasql.api import TableBuilder

    def described(table, name):
        builder = TableBuilder(name)
        for column in table.columns:
            kind = "TIMESTAMP" if column.name == INGESTED else KINDS[column.type]
            builder.add_column(column.name, z.TypeKind[f"TYPE_{kind}"])
        for column in (built := builder.build()).column:
            column.is_pseudo_column = column.name == INGESTED
        return built

    language = z.LanguageOptions.maximum_features()
    language.product_mode = z.ProductMode.PRODUCT_EXTERNAL  # which has only BigQuery's types
    catalog = z.SimpleCatalog(
        name="acme",
        table=[described(one, f"shop.{one.name}") for one in tables],  # a path in one pair of backticks
        catalog=[z.SimpleCatalog(name="shop", table=[described(one, one.name) for one in tables])],
        builtin_function_options=z.ZetaSQLBuiltinFunctionOptions(language_options=language),
    )
    options = z.AnalyzerOptions(language_options=language)
    return z.AnalyzeRequest(options=options, simple_catalog=catalog).to_proto()


class AnalyzedBigQuery:
    """Its `statements` has those that were sent. Any that ZetaSQL refuses fails the test."""

    def __init__(self, folder, monkeypatch):
        from google.cloud import bigquery

        from sodagen.sources.bigquery import BigQuerySource

        self.options = {"source": "bigquery://acme/shop", "no_llm": True}
        self.path, self.described, self.statements = folder / "answers.duckdb", {}, []
        client = Mock()
        client.list_datasets.return_value = [Mock(dataset_id="shop")]
        client.list_tables = lambda *_, **__: list(self.described.values())
        client.get_table = lambda name, **_: self.described[name.rpartition(".")[2]]
        monkeypatch.setattr(bigquery, "Client", lambda **_: client)
        monkeypatch.setattr(BigQuerySource, "bytes_billed", lambda *_: None)
        for method in ("rows", "frame"):
            monkeypatch.setattr(BigQuerySource, method, self._answering(method))

    def load(self, frame, name="t", partitions=(), **facts):
        """`facts` are of the table, by the API's names."""
        from google.cloud import bigquery

        fields = [schema_field(*column) for column in frame.schema.items() if column[0] != INGESTED]
        described = bigquery.Table(f"acme.shop.{name}", fields).to_api_repr() | {"type": "TABLE", **facts}
        self.described[name], self.partitions = bigquery.Table.from_api_repr(described), partitions
        with duckdb.connect(self.path) as answers:
            answers.register("frame", pl.DataFrame(frame))
            answers.execute(f'CREATE SCHEMA IF NOT EXISTS shop; CREATE TABLE shop."{name}" AS FROM frame')
        return name

    def _answering(self, method):
        def answer(source, query, *more):
            self.statements.append(statement := source.dialect.print(query))
            if "INFORMATION_SCHEMA.PARTITIONS" in statement:
                return [(id_,) for id_ in self.partitions]
            assert_taken(statement, [source.describe("shop", name) for name in self.described])
            with DuckDBSource(f"duckdb:///{self.path}", Settings()) as answers:
                return getattr(answers, method)(query, *more)

        return answer
