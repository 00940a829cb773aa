"""SQL as a value that any engine can print. Names and values enter a query only through here."""

from sodagen.sql.terms import call as call
