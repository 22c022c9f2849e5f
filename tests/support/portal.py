"""A running `joulery serve`, and its users."""

import http.client
import json
import signal
import subprocess

import pytest
from waiting import wait_until

TOKEN = "a-token-for-the-tests"

# It ends when it is cancelled, or else at the time limit.
ENDLESS = "echo started; sleep 100"


class Client:
    def __init__(self, portal, token=None, headers=None):
        self.portal = portal
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.headers.update(headers or {})

    def send(self, method, path, body=None, headers=None):
        """The response, with its bytes in `data`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.portal.port, timeout=60)
        body = body if isinstance(body, (bytes, type(None))) else json.dumps(body)
        headers = {"Content-Type": "application/json", **self.headers, **(headers or {})}
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.data = response.read()
        connection.close()
        return response

    def __call__(self, method, path, body=None, status=200, headers=None):
        response = self.send(method, f"/api/{path}", body, headers)
        assert response.status == status, response.data
        return json.loads(response.data)

    def get(self, path, **options):
        return self("GET", path, **options)

    def submit(self, source=None, language="shell", **program):
        return self("POST", "jobs", {"language": language, "source": source, **program})["id"]

    def wait(self, job, condition=lambda job: job["state"] in ("done", "failed")):
        return wait_until(lambda: condition(now := self.get(f"jobs/{job}")) and now)

    def run(self, *args, **program):
        return self.wait(self.submit(*args, **program))

    def occupy(self):
        """Holds up the queue with a job that has to be cancelled."""
        return self.wait(self.submit(ENDLESS), lambda job: job["stdout"])["id"]

    def cancel(self, job):
        self("POST", f"jobs/{job}/cancel")
        return self.wait(job)


class Portal:
    def __init__(self, joulery):
        self.joulery = joulery
        self.data = joulery.folder / "portal"
        self.process = None
        self.owner = Client(self, TOKEN)
        self.stranger = Client(self)

    def configure(self, more="", **settings):
        lines = [f"{key} = {value}" for key, value in settings.items()]
        path = self.joulery.folder / "joulery.conf"
        path.write_text("\n".join(["[portal]", *lines, more]))
        self.joulery.env["JOULERY_CONFIG"] = str(path)

    def start(self, token=TOKEN, env=None, **options):
        arguments = ["serve", "--listen", "127.0.0.1:0", "--data", self.data]
        env = {"JOULERY_TOKEN": token, **(env or {})}
        return self.adopt(self.joulery.start(*arguments, env=env, **options))

    def adopt(self, process):
        self.process = process
        self.link = self.process.stdout.readline().removeprefix("Open ").strip()
        assert self.link, self.process.stderr.read()
        self.port = int(self.process.stderr.readline().rsplit(":", 1)[1])
        self.greeting = self.process.stderr.readline()
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.communicate()
        self.process = None

    def accounts(self, *args, **options):
        return self.joulery.json("accounts", *args, "--data", self.data, **options)["accounts"]

    def log_in(self, name, password):
        answer = self.stranger("POST", "session", {"name": name, "password": password})
        return Client(self, answer["token"])

    def user(self, name, *options):
        return self.log_in(name, self.accounts("add", name, *options)[0]["password"])


@pytest.fixture
def portal(joulery):
    """Not yet started, so that a test can configure it."""
    if not (joulery.path.parent.parent / "libexec/joulery/joulery-serve").exists():
        pytest.skip("the portal was not built")
    if subprocess.run(["unshare", "--user", "true"]).returncode:
        pytest.skip("the sandbox needs user namespaces, which a chroot lacks")
    portal = Portal(joulery)
    yield portal
    portal.stop()
