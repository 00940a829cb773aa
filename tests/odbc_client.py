"""Installed as `pyodbc`, for sodagen and for Soda. It hands each statement to tests/sqlserver.py."""

import pickle
import re
from http.client import HTTPConnection

SQL_DBMS_VER, SQL_TYPE_TIMESTAMP = 18, 93


class Error(Exception):
    pass


class Cursor:
    description = ()

    def __init__(self, text):
        self.text, self.rows = text, []

    def execute(self, statement):
        host, port = re.search(r"Server=tcp:([\d.]+),(\d+)", self.text).groups()
        assert host == "127.0.0.1"
        connection = HTTPConnection(host, int(port))
        try:
            connection.request("POST", "/", f"{self.text}\n{statement}".encode())
            failure, self.description, self.rows = pickle.loads(connection.getresponse().read())
        except OSError:
            failure = ("08001", "TCP Provider: Error code 0x2749")
        finally:
            connection.close()
        if failure:
            raise Error(*failure)
        return self

    def fetchmany(self, count):
        found, self.rows = self.rows[:count], self.rows[count:]
        return found

    def fetchall(self):
        return self.fetchmany(len(self.rows))

    def fetchone(self):
        return next(iter(self.fetchmany(1)), None)

    def __enter__(self):
        return self

    def close(self, *_):
        pass

    __exit__ = cancel = close


class Connection:
    def __init__(self, text, **_):
        self.text = text
        self.cursor().execute("SELECT 1")

    def cursor(self):
        return Cursor(self.text)

    def getinfo(self, _):
        return "16.00.0000"

    def close(self, *_):
        pass

    commit = rollback = add_output_converter = close


connect = Connection
