"""Stand-ins for a model's server. Ollama itself cannot be had here, so its protocol is imitated."""

import json
import math
import random
import re

TAGS = {"models": [{"name": "llama3.1:8b", "model": "llama3.1:8b"}]}


def question_of(schema):
    if holds := schema["properties"].get("holds"):
        return "number" if "money" in holds["enum"] else "text" if "place" in holds["enum"] else "personal"
    keys = {"label": "name", "it_is": "pattern", "stated": "documented", "rule": "rule", "english": "english"}
    return next((keys[key] for key in schema["properties"] if key in keys), "other")


def about(prompt):
    """The column that a prompt asks about. The others' names are there too."""
    return re.search(r'(?:\n|column )"(.*?)"', prompt)[1]


def knowing(personal="name", english=None, **holds):
    """Answers what each of these columns holds, and "cannot tell" to all else."""

    def reply(question, prompt, schema):
        if question in ("number", "text"):
            return {"holds": holds.get(about(prompt), "unknown")}
        if question == "english":
            return {"english": english or holds[about(prompt)]}
        return {"personal": {"holds": personal}, "pattern": {"it_is": "unknown"}, "name": {"label": ""}}[
            question
        ]

    return reply


def ollama(reply, tags=TAGS, probability=None):
    """`reply` takes the question's name, the last message and the schema."""

    def answer(request):
        if request.path == "/api/tags":
            return tags
        if not request.body["messages"]:
            return {"model": "llama3.1:8b", "message": {"role": "assistant"}, "done_reason": "load"}
        schema = request.body["format"]
        content = reply(question_of(schema), request.body["messages"][-1]["content"], schema)
        if isinstance(content, tuple):
            return content
        message = {
            "role": "assistant",
            "content": content if isinstance(content, str) else json.dumps(content),
        }
        # The model may hesitate over the JSON as much as it likes.
        tokens = [('{"key', -9), ('": "', -9), ("value", math.log(probability or 1)), ('"}', -9)]
        logprobs = [{"token": token, "logprob": log} for token, log in tokens] if probability else None
        return {"message": message, "done": True, "done_reason": "stop", "logprobs": logprobs}

    return answer


def picking(place):
    """Answers every question with the same one of its options, whatever the column."""

    def reply(question, prompt, schema):
        plain = {"boolean": bool(place % 2), "string": "Wrong name", "array": ["paid", "London", "Rome"]}
        return {
            name: field["enum"][place % len(field["enum"])] if "enum" in field else plain[field["type"]]
            for name, field in schema["properties"].items()
        }

    return reply


def at_random(seed):
    """Well-formed answers, which depend on the seed and the prompt alone."""

    def reply(question, prompt, schema):
        rng, words = random.Random(f"{seed} {prompt}"), re.findall(r"\w+", prompt)
        label = " ".join(
            rng.choice(["Fertility", "rate", "Skyline", "percent", words[-1]])
            for _ in range(rng.randint(1, 3))
        )
        plain = {"boolean": rng.random() < 0.5, "string": label, "array": rng.sample(words, 2)}
        return {
            name: rng.choice(field["enum"]) if "enum" in field else plain[field["type"]]
            for name, field in schema["properties"].items()
        }

    return reply


def chats(server):
    return [request.body for request in server.requests if request.body and request.body["messages"]]
