"""A user's own code for the `python:` provider: one call to the benchmark's server."""

import http.client
import json
import os


def answer(input: str) -> str:
    connection = http.client.HTTPConnection(os.environ["ECHO_SERVER"])
    connection.request("POST", "/app", json.dumps({"input": input}).encode())
    with connection.getresponse() as response:
        said = json.load(response)["output"]
    connection.close()
    return said
