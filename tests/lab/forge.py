"""Sends the lab's controller good and bad messages, and prints the status of each reply."""

import hmac
import http.client
import os
import subprocess
import sys

KEY = os.urandom(32)


def seal(number, path, body, key=KEY):
    return hmac.new(key, f"{number} {path}\0{body}".encode(), "sha256").hexdigest()


def send(number, proof, path="/v1/budget", body="{}", sealed=None, key=KEY):
    headers = {"Joulery-Number": number, "Joulery-Seal": seal(number, path, sealed or body, key)}
    connection = http.client.HTTPConnection("head", 8791)
    connection.request("POST", path, body, {**headers, **proof})
    print(connection.getresponse().status)


munge = subprocess.run(
    ["munge", "--restrict-uid=slurm"], input=KEY, capture_output=True, check=True
)
credential = {"Joulery-Credential": munge.stdout.decode().strip()}
session = {"Joulery-Session": seal(0, "session", "")}

if sys.argv[1:] == ["report"]:
    send(1, credential, "/v1/report", '{"node": "n1", "power": {"peak_w": 1}}')
else:
    send(1, credential)
    send(1, credential)
    send(2, session)
    send(2, session)
    send(3, session, "/v1/budget/set", '{"budget": "1MW"}', sealed="{}")
    send(4, session, key=os.urandom(32))
    send(5, {})
