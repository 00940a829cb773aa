"""Messages in the form's words, not the command line's."""

import re

WORDS = {
    r"Give another -o, or --force to replace it": "Type another name under File",
    r"; --force would replace it": ". Type another name under File",
    r"Give -o the name of a file": "Type the name of a file under File",
    r"`sodagen suite`, for Soda 3|a suite, for Soda 3": "Soda 3, under Run with",
    r"\ba contract, not SodaCL\b": "for Soda 4",
    r"\bSodaCL, not a contract\b": "for Soda 3",
    r"To get one back, delete its line in the lock file": "To get one back, tick it",
    r"--date-column": "a Date column",
    r"--grain\b": "a choice under Check",
    r"--rule\b": "a line under Rules",
    r"(?<![\w/.-])--([a-z][a-z-]+)": lambda found: f"sodagen.ui({found[1].replace('-', '_')}=…)",
}


def in_form_words(message: str) -> str:
    """A command that it gives to be run stays as it is."""
    text, start, command = message.partition("sodagen accept ")
    for pattern, words in WORDS.items():
        text = re.sub(pattern, words, text)  # type: ignore[call-overload]
    return text + start + command
