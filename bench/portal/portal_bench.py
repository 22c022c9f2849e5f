"""The portal under a class of 100, and what it adds to a job."""

import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from harness import JOULERY, report, wall_s

CLASS_SIZE = 100
ROUNDS = 3
POLL_S = 1.0


class User:
    """A connection that is kept open, as a browser's is. It notes how long each request takes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.token = ""
        self.times_s: dict[str, list[float]] = {"GET": [], "POST": []}

    async def ask(self, method: str, path: str, body: Any = None) -> Any:
        text = json.dumps(body) if body else ""
        start = time.perf_counter()
        self.writer.write(
            f"{method} /api/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}\r\n"
            f"Authorization: Bearer {self.token}\r\n\r\n{text}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.lower().split(b"content-length:")[1].split()[0])
        answer = await self.reader.readexactly(length)
        self.times_s[method].append(time.perf_counter() - start)
        return json.loads(answer)

    async def log_in(self, account: Any) -> None:
        self.token = (await self.ask("POST", "session", account))["token"]
        self.times_s["POST"].clear()

    async def run(self, program: Any, poll_s: float) -> Any:
        """Submits, follows the job, and fetches its report, as the page does."""
        number = (await self.ask("POST", "jobs", program))["id"]
        while (job := await self.ask("GET", f"jobs/{number}"))["state"] in ("queued", "running"):
            await asyncio.sleep(poll_s)
        await self.ask("GET", f"report?jobs={number}")
        return job


@contextmanager
def serve(folder: Path) -> Iterator[int]:
    command = [str(JOULERY), "serve", "--listen", "127.0.0.1:0", "--data", str(folder)]
    environment = {**os.environ, "JOULERY_TOKEN": "bench"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as server:
        assert server.stderr
        try:
            yield int(server.stderr.readline().rsplit(":", 1)[1])
        finally:
            server.terminate()


async def connect(port: int) -> User:
    return User(*await asyncio.open_connection("127.0.0.1", port))


def percentile_ms(times_s: list[float], percent: int) -> float:
    return 1e3 * statistics.quantiles(times_s, n=100)[percent - 1]


async def whole_class(folder: Path, port: int) -> None:
    names = "user\n" + "".join(f"s{n}\n" for n in range(CLASS_SIZE))
    command = [str(JOULERY), "accounts", "import", "-", "--json", "--data", str(folder)]
    added = subprocess.run(command, input=names, text=True, capture_output=True, check=True)
    users = [await connect(port) for _ in range(CLASS_SIZE)]
    start = time.perf_counter()
    await asyncio.gather(*map(User.log_in, users, json.loads(added.stdout)["accounts"]))
    print(f"{CLASS_SIZE} log in at once: {time.perf_counter() - start:.1f} s for the last")

    # The floor is the same burst of a request that needs no user and writes nothing.
    for _ in range(ROUNDS):
        await asyncio.gather(*(user.ask("GET", "none") for user in users))
    floor_ms = percentile_ms([user.times_s["GET"].pop() for user in users * ROUNDS], 99)

    right = 0
    for _ in range(ROUNDS):
        sources = [f'#include <stdio.h>\nint main() {{ puts("{n}"); }}' for n in range(CLASS_SIZE)]
        runs = (u.run({"language": "c", "source": s}, POLL_S) for u, s in zip(users, sources))
        for n, job in enumerate(await asyncio.gather(*runs)):
            if job["state"] == "done" and job["stdout"] == f"{n}\n":
                right += 1
            else:
                print("wrong:", job)
    total = ROUNDS * CLASS_SIZE
    report(
        f"{CLASS_SIZE} submit at once, {ROUNDS} times",
        f"{right} of {total} right",
        "all",
        right == total,
    )
    for what, methods in ("all requests", ["GET", "POST"]), ("submissions alone", ["POST"]):
        times_s = [t for user in users for method in methods for t in user.times_s[method]]
        median_ms, tail_ms = percentile_ms(times_s, 50), percentile_ms(times_s, 99)
        figures = f"p50 {median_ms:.1f} ms, p99 {tail_ms:.1f} ms; floor p99 {floor_ms:.1f} ms"
        report(f"  {what} ({len(times_s)})", figures, "p99 < 50 ms", tail_ms < 50)


async def overhead(folder: Path, port: int) -> None:
    owner = await connect(port)
    owner.token = "bench"
    (folder / "empty.sh").touch()
    ours_s, bare_s, measured_s = [], [], []
    for _ in range(21):
        start = time.perf_counter()
        job = await owner.run({"language": "shell", "source": ""}, 0.002)
        ours_s.append(time.perf_counter() - start)
        measured_s.append(job["time_s"])
        bare_s.append(wall_s(["bash", folder / "empty.sh"]))
    bare = statistics.median(bare_s)
    added_s, inside_s = statistics.median(ours_s) - bare, statistics.median(measured_s) - bare
    figures = f"{1e3 * added_s:.0f} ms, of which {1e3 * inside_s:.1f} ms is measured"
    report("added to a job, from submitting to report", figures, "< 300 ms", added_s < 0.3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/var/tmp") as data, serve(Path(data)) as listening:
        asyncio.run(overhead(Path(data), listening))
        asyncio.run(whole_class(Path(data), listening))
