"""The connection to the store, and its migrations."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import sqlalchemy as sa

from sodagen.errors import InputError, ServiceError, missing_extra
from sodagen.settings.model import Settings
from sodagen.settings.project import STORE_FILE

REVISION = "3"  # the newest in migrations/versions
VERSION_TABLE = "sodagen_version"
LOCK_SECONDS = 120
LOCK_KEY = 0x50DA6E2


class Store:
    def __init__(self, url: sa.URL) -> None:
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self.name = url.database if self._is_sqlite else f"PostgreSQL database {url.database}"
        # Python's sqlite3 would otherwise begin transactions by itself, and too late for a lock.
        arguments = (
            {"timeout": LOCK_SECONDS, "isolation_level": None} if self._is_sqlite else {"connect_timeout": 10}
        )
        with missing_extra("postgres"):
            self._engine = sa.create_engine(
                url, connect_args=arguments, poolclass=sa.NullPool, hide_parameters=True
            )

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if not self._is_sqlite:
                    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'")
                yield connection
        except sa.exc.DBAPIError as error:
            cause = " ".join(str(error.orig).partition("\n")[0].split())
            raise ServiceError(
                f"Cannot use the store, {self.name}: {cause}. Check --store, or give --no-store."
            ) from None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One writer at a time, and all or nothing: so no version is given twice, and no incident doubled."""
        with self.reading() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self._is_sqlite else f"SELECT pg_advisory_xact_lock({LOCK_KEY})"
            )
            yield connection

    def migrate(self) -> None:
        with self.reading() as connection:
            exists = sa.inspect(connection).has_table(VERSION_TABLE)
            found = (
                connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
                if exists
                else None
            )
        if found == REVISION:
            return
        if found and not (found.isdigit() and int(found) < int(REVISION)):
            raise InputError(
                f"The store, {self.name}, has version {found}, from a later sodagen. Upgrade sodagen."
            )
        from alembic import command, config  # slow to load

        with self.writing() as connection:
            setup = config.Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
            setup.set_main_option("script_location", f"{__package__}:migrations")
            command.upgrade(setup, REVISION)


def refuse_bad_store(settings: Settings) -> None:
    """From the settings alone, so that it can come before any work."""
    if not settings.no_store:
        _url(settings)


def store_to_record_in(settings: Settings) -> Store | None:
    """It is made if it is not there."""
    return None if settings.no_store else _opened(_url(settings), may_create=True)


def store_if_any(settings: Settings) -> Store | None:
    url = _url(settings)
    absent = url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file()
    return None if settings.no_store or absent else _opened(url, may_create=False)


def existing_store(settings: Settings) -> Store:
    return _opened(_url(settings), may_create=False)


def _opened(url: sa.URL, may_create: bool) -> Store:
    path = Path(url.database or "")
    if url.get_backend_name() == "sqlite" and not (path.parent.is_dir() if may_create else path.is_file()):
        raise InputError(
            f"There is no store at {path}. Check --store; `sodagen run` makes one in a folder that exists."
        )
    store = Store(url)
    store.migrate()
    return store


def _url(settings: Settings) -> sa.URL:
    given = settings.store.get_secret_value().strip() if settings.store else STORE_FILE
    scheme, marked, rest = given.partition("://")
    if not marked or (scheme.lower() == "sqlite" and rest.strip("/") not in ("", ":memory:")):
        return sa.URL.create(
            "sqlite", database=str(settings.project / (rest.removeprefix("/") if marked else given))
        )
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if (
        not url
        or url.get_backend_name() not in ("postgres", "postgresql")
        or "@" in f"{url.host}{url.database}"
    ):
        raise InputError(
            "The store must be a file's path, or a URL like postgresql://user@host:5432/database, "
            "with its password in SODAGEN_STORE_PASSWORD."
        )
    if _is_checked(url, settings):
        raise InputError("The store is the database that is checked, which sodagen only reads. Name another.")
    password = settings.store_password.get_secret_value() if settings.store_password else url.password
    return url.set(drivername="postgresql+psycopg", password=password)


def _is_checked(store: sa.URL, settings: Settings) -> bool:
    try:
        source = urlsplit(settings.source.get_secret_value() if settings.source else "")
        place = (source.hostname, source.port or 5432, source.path.strip("/"))
    except ValueError:
        return False
    return source.scheme.startswith("postgres") and place == (store.host, store.port or 5432, store.database)
