"""Delta, Iceberg and Parquet, written by their own libraries, on the disk or on moto's S3 server."""

import logging
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from uuid import uuid4

import pytest
from engines import Engine
from servers import PASSWORD


@contextmanager
def s3_server():
    """Its `sent` has each object that was read, with the bytes."""
    import threading

    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    moto, sent = DomainDispatcherApplication(create_backend_app), []
    logging.getLogger("werkzeug").setLevel(logging.ERROR)

    def app(request, start):
        if "Credential=tester/" not in request.get("HTTP_AUTHORIZATION", ""):
            start("403 Forbidden", [("Content-Length", "0")])
            return []
        body = list(moto(request, start))
        if request["REQUEST_METHOD"] == "GET":
            sent.append((request["PATH_INFO"], sum(map(len, body))))
        return body

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        variables = {"ACCESS_KEY_ID": "tester", "SECRET_ACCESS_KEY": PASSWORD, "REGION": "us-east-1"}
        for name, value in (variables | {"ENDPOINT_URL": (url := f"http://127.0.0.1:{server.port}")}).items():
            patch.setenv(f"AWS_{name}", value)
        yield SimpleNamespace(url=url, sent=sent)
    server.shutdown()


class Lake(Engine):
    """With a `server`, on S3."""

    def __init__(self, sodas, folder, server=None):
        super().__init__(sodas)
        self.folder, self.server, self.options, self.opened = folder, server, {}, ExitStack()
        self.root = f"s3://b{uuid4().hex}" if server else str(folder)
        if server:
            import boto3

            self.bucket = boto3.resource("s3").create_bucket(Bucket=self.root.removeprefix("s3://"))

    def data(self, version):
        source, table = self.opened.enter_context(self.open())
        return source.for_soda(table, version, self.folder)


class Delta(Lake):
    @property
    def storage(self):
        return {"aws_allow_http": "true", "aws_conditional_put": "etag"} if self.server else None

    def load(self, frame, name="t", partition=(), **options):
        from deltalake import write_deltalake

        self.table = f"{self.root}/{name}"
        options |= {"mode": "overwrite", "schema_mode": "overwrite", "storage_options": self.storage}
        write_deltalake(self.table, frame, partition_by=list(partition) or None, **options)

    def delete(self, condition):
        from deltalake import DeltaTable

        DeltaTable(self.table, storage_options=self.storage).delete(condition)


class Iceberg(Lake):
    def load(self, frame, name="t", partition=()):
        from pyiceberg.catalog.sql import SqlCatalog
        from pyiceberg.transforms import DayTransform

        self.table, rows = f"{self.root}/{name}", frame.to_arrow()
        access = {"s3.endpoint": self.server.url, "s3.region": "us-east-1"} if self.server else {}
        catalog = SqlCatalog("own", uri=f"sqlite:///{self.folder}/catalog.db", **access)
        catalog.create_namespace_if_not_exists("shop")
        self.written = catalog.create_table_if_not_exists(("shop", name), rows.schema, self.table)
        if partition and not self.written.spec().fields:
            with self.written.update_spec() as spec:
                is_time = frame[partition[0]].dtype.base_type().__name__ == "Datetime"
                spec.add_field(partition[0], DayTransform()) if is_time else spec.add_identity(partition[0])
        self.written.overwrite(rows) if self.written.current_snapshot() else self.written.append(rows)

    def delete(self, condition):
        self.written.delete(condition)


class Parquet(Lake):
    def load(self, frame, name="t", partition=()):
        self.table = f"{self.root}/{name}"
        self.bucket.objects.filter(Prefix=f"{name}/").delete()
        for keys, rows in frame.group_by(partition) if partition else [((), frame)]:
            rows.drop(partition).write_parquet(path := self.folder / "part.parquet")
            folders = "".join(f"{key}={value}/" for key, value in zip(partition, keys, strict=True))
            self.bucket.put_object(Key=f"{name}/{folders}part-0.parquet", Body=path.read_bytes())
