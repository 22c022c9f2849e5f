"""Every reader, on damaged and on oversized files.

For a longer hunt, set JOULERY_MUTATIONS, and point JOULERY_BUILD at a build with JOULERY_SANITIZE.
"""

import gzip
import json
import os
import random
import re
import resource

import pytest
from readers import READERS, furnish, record, sample_of

MUTATIONS = int(os.environ.get("JOULERY_MUTATIONS", 12))
MEMORY_CAP = 1 << 30
NUMBERS = (
    b"0 -1 1 0.0000001 1e-300 1e300 2147483648 99999999999 9223372036854775807 nan inf".split()
)
MARKS = [bytes([byte]) for byte in b'\0\n\r\t ,;|"[]{}:=#-.%\\\xff']
VALUES = [None, True, 0, -1, 1e300, 2**62, "", "%s%n", [], [[]], [None], {}]


def mutate_bytes(data, chance):
    at, to = sorted(chance.randrange(len(data) + 1) for _ in range(2))
    numbers = list(re.finditer(rb"\d[\d.]*", data))
    lines = data.splitlines(keepends=True)
    kind = chance.randrange(9)
    if kind < 4 and numbers:
        number = chance.choice(numbers)
        return data[: number.start()] + chance.choice(NUMBERS) + data[number.end() :]
    if kind == 4:
        return b"".join(chance.choices(lines or [b""], k=len(lines) + 1))
    if kind == 5:
        return data[:at] + data[to:]
    if kind == 6:
        return data[:to] + data[at:]
    return data[:at] + chance.choice(MARKS) + data[at + kind % 2 :]


def mutate_json(document, chance):
    def places(value):
        keys = range(len(value)) if isinstance(value, list) else value
        for key in keys if isinstance(value, (list, dict)) else ():
            yield value, key
            yield from places(value[key])

    for holder, key in chance.choices(list(places(document)), k=chance.randint(1, 4)):
        holder[key] = chance.choice(VALUES)
    return json.dumps(document).encode()


def mutants(sample, seed):
    chance = random.Random(seed)
    for _ in range(MUTATIONS):
        if sample.startswith(b"{") and chance.random() < 0.8:
            yield mutate_json(json.loads(sample), chance)
            continue
        data = sample
        for _ in range(chance.randint(1, 3)):
            data = mutate_bytes(data, chance)
        yield data


def cap_time():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def cap_memory():
    cap_time()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def call(joulery, line, status=None, limit=cap_time):
    words = line.split()
    env = dict([words.pop(0).split("=")] if "=" in words[0] else [])
    env.update(G_DEBUG="fatal-criticals", ASAN_OPTIONS="abort_on_error=1:detect_leaks=0")
    env.update(UBSAN_OPTIONS="abort_on_error=1")
    return joulery(*words, env=env, status=status, errors="replace", preexec_fn=limit)


def check_mutants(joulery, path, sample, lines, seed):
    """Each command gives a result, or a message. None crashes or hangs."""
    path.write_bytes(sample)
    for line in lines:
        call(joulery, line, status=0)
    for mutant in mutants(sample, seed):
        path.write_bytes(mutant)
        for line in lines:
            done = call(joulery, line)
            has_message = done.returncode in (1, 2) and "joulery: " in done.stderr
            assert done.returncode == 0 or has_message, (line, mutant)


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file(joulery, name):
    furnish(joulery)
    sample = sample_of(name, joulery)
    check_mutants(joulery, joulery.folder / "input", sample, [READERS[name][1]], name)


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_damaged_run(joulery, suffix):
    joulery("run", "--tag", "a", "sh", "-c", f"{joulery.path} mark stage --work 1; sleep 0.1")
    (path,) = joulery.store.glob(f"runs/*/*/*.{suffix}")
    lines = ["show", "list --csv", "report --json", "export", "export --activity", "tags"]
    check_mutants(joulery, path, path.read_bytes(), lines, suffix)


def nested_records(depth):
    """A schema whose one value has 2 ** depth parts, and no bytes."""
    schema = record("r0", a="null")
    for level in range(depth):
        schema = record(f"r{level + 1}", a=schema, b=f"r{level}")
    return f"Avro-Binary\n{json.dumps(schema)}\n\1".encode()


def endless(start, filler):
    """Two gigabytes, in a small gzip file."""
    return gzip.compress(start) + gzip.compress(filler * (2**22 // len(filler))) * 512


SPARK_START = b'{"Event":"SparkListenerStageCompleted","a":'
OVERSIZED = {
    "row": ("regression", lambda: endless(b"x,y\n1,", b"1"), "limit of 1 MiB"),
    "columns": ("regression", lambda: b"x,y" + b",z" * 20000 + b"\n1,2\n", "16384"),
    "rows": ("loads", lambda: endless(b"load,power_w\n", b"5,9\n"), "limit of 1000000 rows"),
    "job": ("swf", lambda: endless(b"1 ", b"1"), "limit of 1 MiB"),
    "event": ("spark", lambda: endless(SPARK_START, b"1"), "limit of 64 MiB"),
    "stage": ("spark", lambda: SPARK_START + b"[" + b"{}," * 2**23 + b"\n", "limit of 16 MiB"),
    "nested event": ("spark", lambda: SPARK_START + b"[" * 10**5 + b"\n{}\n", "depth"),
    "history": ("avro", lambda: endless(b'Avro-Binary\n["string"]\n\0', b"\xfe"), "damaged"),
    "schema": ("avro", lambda: nested_records(14), "damaged"),
    "config": ("config", lambda: b"[a]\n" + b"a = b\n" * 2**18, "limit of 1 MiB"),
    "space": ("space", lambda: b"[tune]\ncommand=a\n[env A]\nvalues=1..99999999999\n", "10000"),
    "profiles": ("profiles", lambda: b"[" + b"{}," * 2**23, "limit of 16 MiB"),
    "nested profiles": ("profiles", lambda: b"[" * 10**5, "depth"),
    "capture": ("capture", lambda: b" " * (2**24 + 1), "limit of 16 MiB"),
    "hosts": ("racks", lambda: b"a: n[1-999][1-999][1-999]\n", "1000000"),
    "host name": (
        "racks",
        lambda: b"a: " + b"n" * 10**5 + b"[1-999999]\n",
        "cannot read the hosts",
    ),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_past_a_limit(joulery, name):
    reader, make, message = OVERSIZED[name]
    furnish(joulery)
    (joulery.folder / "input").write_bytes(make())
    assert message in call(joulery, READERS[reader][1], status=2, limit=cap_memory).stderr
