"""Databases for the benchmarks: SQLite files, or databases on the PostgreSQL server in `CASEBOOK_POSTGRES`."""

import os
import shutil
import sqlite3
import subprocess
import urllib.parse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

POSTGRES = os.environ.get("CASEBOOK_POSTGRES")


class Database(Protocol):
    name: str
    url: str

    def exists(self) -> bool: ...
    def create(self, like: "Database | None" = None) -> None: ...
    def remove(self) -> None: ...
    def rename(self, to: "Database") -> None: ...
    def numbers(self, select: str) -> list[tuple[int, ...]]: ...
    def size(self) -> int: ...


class Sqlite:
    def __init__(self, folder: Path, name: str) -> None:
        self.name = str(folder / f"{name}.db")
        self.url = f"sqlite://{self.name}"

    def exists(self) -> bool:
        return Path(self.name).exists()

    def create(self, like: Database | None = None) -> None:
        if like:
            shutil.copy(like.name, self.name)
            os.sync()

    def remove(self) -> None:
        for ending in ["", "-wal", "-shm"]:
            Path(self.name + ending).unlink(missing_ok=True)

    def rename(self, to: Database) -> None:
        self.numbers("PRAGMA wal_checkpoint(TRUNCATE)")
        Path(self.name).rename(to.name)

    def numbers(self, select: str) -> list[tuple[int, ...]]:
        with closing(sqlite3.connect(self.name)) as db:
            return db.execute(select).fetchall()

    def size(self) -> int:
        return self.numbers("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]


def psql(url: str, statement: str) -> str:
    return subprocess.check_output(["psql", "-XqAt", "-c", statement, url], text=True)


class Postgres:
    def __init__(self, server: str, name: str) -> None:
        self.server, self.name = server, f"casebook_bench_{name}"
        self.url = urllib.parse.urlsplit(server)._replace(path=f"/{self.name}").geturl()

    def exists(self) -> bool:
        return bool(psql(self.server, f"SELECT 1 FROM pg_database WHERE datname = '{self.name}'"))

    def create(self, like: Database | None = None) -> None:
        psql(self.server, f"CREATE DATABASE {self.name} TEMPLATE {like.name if like else 'DEFAULT'}")

    def remove(self) -> None:
        if self.exists():
            psql(self.server, f"DROP DATABASE {self.name} WITH (FORCE)")

    def rename(self, to: Database) -> None:
        # Autovacuum would do it within minutes, in the middle of a measurement.
        psql(self.url, "VACUUM ANALYZE")
        psql(self.server, f"ALTER DATABASE {self.name} RENAME TO {to.name}")

    def numbers(self, select: str) -> list[tuple[int, ...]]:
        return [tuple(map(int, row.split("|"))) for row in psql(self.url, select).splitlines()]

    def size(self) -> int:
        return self.numbers("SELECT pg_database_size(current_database())")[0][0]


def named(folder: Path, name: str) -> Database:
    return Postgres(POSTGRES, name) if POSTGRES else Sqlite(folder, name)


@contextmanager
def temporary(folder: Path, like: Database | None = None) -> Iterator[Database]:
    database = named(folder, "temporary")
    database.remove()
    database.create(like)
    try:
        yield database
    finally:
        database.remove()
