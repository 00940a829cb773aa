"""Starts bqemulator, with what it lacks. It runs in the emulator's own environment."""

import sys

from bqemulator.cli import main
from duckdb_extensions import import_extension

for extension in ("spatial", "avro"):
    import_extension(extension)
sys.argv[1:] = ["start", "--rest-port", sys.argv[1], "--grpc-port", "0", "--log-level", "warning"]
main()
