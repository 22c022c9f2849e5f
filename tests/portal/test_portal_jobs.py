"""Submitting, the queue, and results."""

import csv
import io
import json
import random
import shlex
import signal
import time

import pytest
from conftest import flag_codes
from waiting import wait_until

GREETER = """
#include <stdio.h>
#include <stdlib.h>
int twice(int);
int main(int argc, char **argv) {
    int n;
    scanf("%d", &n);
    printf("%d %s %s", twice(n), WORD, getenv("OMP_NUM_THREADS"));
    while (*++argv) printf("|%s", *argv);
}
"""


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.data.decode())))


def test_the_printed_link_has_the_token(portal):
    portal.start(token="")
    token = portal.link.split("?token=")[1]
    portal.owner.get("languages", status=401)
    languages = portal.owner.get("languages", headers={"Authorization": f"Bearer {token}"})
    assert len(languages["languages"]) >= 22


def test_files_options_arguments_input_and_threads_arrive_as_written(portal):
    files = [
        {"name": "main.c", "text": GREETER},
        {"name": "twice.c", "text": "int twice(int n) { return 2 * n; }"},
    ]
    job = portal.start().owner.run(
        language="C",
        files=files,
        options="""-w '-DWORD="a;b"'""",
        arguments="""'one two' $(id) * ; #3 "it's" """,
        input="21",
        threads=3,
    )
    assert job["stdout"] == "42 a;b 3|one two|$(id)|*|;|#3|it's"
    assert job["summary"]["command"][:2] == ["main.c", "one two"]
    assert job["summary"]["environment"]["OMP_NUM_THREADS"] == "3"


def test_any_arguments_arrive_unchanged(portal):
    chance = random.Random(11)
    marks = "a é$`'\"\\#*?;&|<>(){}~!\n\t-="
    words = ["".join(chance.choices(marks, k=chance.randrange(8))) for _ in range(200)]
    source = "import json, sys; print(json.dumps(sys.argv[1:]))"
    job = portal.start().owner.run(source, "python", arguments=shlex.join(words))
    assert json.loads(job["stdout"]) == words


def test_ranks(portal):
    owner = portal.start().owner
    [mpi] = [row for row in owner.get("languages")["languages"] if row["name"] == "c-mpi"]
    if not mpi["available"]:
        pytest.skip("MPI is not installed")
    assert "on 3 ranks" in owner.run(mpi["example"], "c-mpi", ranks=3)["stdout"]


def test_failures_say_what_happened(portal):
    owner = portal.start().owner
    job = owner.run("int main() { oops }", "c")
    assert (job["state"], job["outcome"], job["summary"]) == ("failed", "compile-error", None)
    assert "main.c:1" in job["stderr"]
    job = owner.run("printf 'a\\0b\\377'; echo bad >/dev/stderr; exit 3", repeats=4)
    assert (job["stdout"], job["stderr"]) == ("a\ufffdb\ufffd", "bad\n")
    assert "status 3" in job["message"] and job["runs"] == 1 and "job_energy_j" not in job
    assert "Segmentation" in owner.run("kill -SEGV $$")["message"]
    job = owner.run("mkdir once", repeats=3)
    assert (job["state"], job["runs"]) == ("failed", 1) and "repeats-cut" in flag_codes(
        job["summary"]
    )


@pytest.mark.parametrize(
    "program, cause",
    [
        ({"language": "klingon", "source": ""}, "klingon"),
        ({"language": "c"}, "source"),
        ({"language": "c", "source": 1}, "text"),
        ({"language": "c", "files": [{"name": "../x.c", "text": ""}]}, "../x.c"),
        ({"language": "c", "files": [{"name": "-x.c", "text": ""}]}, "-x.c"),
        ({"language": "c", "files": [{"name": "x.c\n", "text": ""}]}, "x.c"),
        ({"language": "c", "files": [{"name": "x.c", "text": ""}] * 2}, "two files"),
        ({"language": "c", "source": "", "threads": 0}, "threads"),
        ({"language": "c", "source": "", "repeats": 11}, "1 to 10"),
        ({"language": "c", "source": "", "arguments": "'open"}, "quote"),
        ({"language": "c", "source": "", "stdin": ""}, "stdin"),
        (b"{", "JSON"),
    ],
)
def test_a_bad_program_is_refused_with_its_cause(portal, program, cause):
    owner = portal.start().owner
    assert cause in owner("POST", "jobs", program, status=400)["error"]
    assert owner.get("jobs")["jobs"] == []


def test_compiling_and_its_leftovers_are_not_measured(portal):
    portal.configure(
        "[language slow]\nfile = a\ncompile = sleep 100 & date +%s.%N >compiled\n"
        "run = cat compiled; cat /proc/[0-9]*/comm"
    )
    job = portal.start().owner.run("", "slow")
    [record] = (portal.data / "jobs" / str(job["id"])).glob("runs/*/*/*.json")
    assert float(job["stdout"].split()[0]) < json.loads(record.read_text())["start_unix_us"] / 1e6
    assert "sleep" not in job["stdout"]


def test_the_programs_cpu_time_is_the_jobs(portal):
    source = "#include <time.h>\nint main() { while (clock() < CLOCKS_PER_SEC / 5); }"
    summary = portal.start().owner.run(source, "c", repeats=2)["summary"]
    assert [0.15 < run["cpu_s"] < 0.35 for run in summary["runs"]] == [True, True]


def test_users_take_turns_and_jobs_never_overlap(portal):
    portal.start()
    ann, bob, cy = map(portal.user, ["ann", "bob", "cy"])
    blocker = portal.owner.occupy()
    a1, a2, a3, b1, b2, c1 = [user.submit("true") for user in (ann, ann, ann, bob, bob, cy)]
    order = [a1, b1, c1, a2, b2, a3]
    waiting = [portal.owner.get(f"jobs/{job}") for job in order]
    assert [job["position"] for job in waiting] == [1, 2, 3, 4, 5, 6]
    assert 0 < waiting[0]["wait_s"] < waiting[5]["wait_s"]

    assert portal.owner.cancel(blocker)["outcome"] == "cancelled"
    jobs = [portal.owner.wait(job) for job in [blocker, *order]]
    assert all(a["finished_s"] <= b["started_s"] for a, b in zip(jobs, jobs[1:]))


def test_live_output_and_power_then_cancelling(portal):
    owner = portal.start().owner
    running, queued = owner.occupy(), owner.submit("echo never")
    assert owner.get(f"jobs/{running}")["stage"] == "measuring"
    power = wait_until(lambda: owner.get(f"jobs/{running}/power")["power"])
    assert power["all"]["components"]["cpu"][0] > 0
    owner("DELETE", f"jobs/{running}", status=409)
    assert [owner.cancel(job)["stdout"] for job in (queued, running)] == ["", "started\n"]
    owner("POST", f"jobs/{running}/cancel", status=409)


def test_a_job_can_be_cancelled_at_any_moment_of_its_start(portal):
    owner, chance = portal.start().owner, random.Random(11)
    for _ in range(40):
        job = owner.submit("sleep 100")
        time.sleep(chance.uniform(0, 0.012))
        assert owner.cancel(job)["outcome"] == "cancelled"


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_server_loses_nothing(portal, how):
    ann = portal.start().user("ann")
    done, running = ann.run("echo before"), ann.occupy()
    queued = [ann.submit(f"echo {n}") for n in range(3)]
    portal.stop(how)
    portal.start()
    assert ann.get(f"jobs/{done['id']}") == done
    assert ann.wait(running)["outcome"] == "interrupted"
    assert [ann.wait(job)["stdout"] for job in queued] == ["0\n", "1\n", "2\n"]


def test_two_servers_cannot_share_data(portal, joulery):
    portal.start()
    assert "another" in joulery("serve", "--data", portal.data, status=1).stderr


def test_reports_comparisons_and_downloads(portal, joulery):
    owner = portal.start().owner
    a, b = [owner.run("sleep 0.05", title=title, repeats=3) for title in ("</script>", "b")]
    page = owner.get(f"report?jobs={a['id']}")
    assert {"summary", "power", "breakdown"} <= {section["type"] for section in page["sections"]}

    files = [joulery.folder / f"{job['id']}.json" for job in (a, b)]
    for file, job in zip(files, (a, b)):
        file.write_text(json.dumps(job["summary"]))
    ours = owner.get(f"report?jobs={a['id']},{b['id']}")["sections"][0]
    theirs = joulery.json("compare", *files)
    assert ours["sides"][1]["verdict"] == theirs["sides"][1]["verdict"]
    assert ours["rows"][0]["sides"][0]["mean"] == pytest.approx(a["job_energy_j"], abs=1e-4)
    twice = owner.get(f"report?jobs={a['id']},{a['id']}")["sections"][0]["sides"][1]
    assert twice["verdict"] == "same" and "noise" in twice["sentence"]

    report = owner.send("GET", f"/api/report.html?jobs={a['id']}")
    assert "attachment" in report.headers["Content-Disposition"]
    assert b"#1 </script>" not in report.data and b"#1 \\u003c/script>" in report.data
    assert float(rows_of(owner.send("GET", "/api/jobs/1/power.csv?run=3"))[0]["power_w"]) > 0
    owner.get("jobs/1/power.csv?run=4", status=400)

    owner("DELETE", "jobs/1")
    assert [job["id"] for job in owner.get("jobs")["jobs"]] == [b["id"]]
    assert not (portal.data / "jobs/1").exists()


def test_saving_replaces_the_program_of_that_title(portal):
    owner = portal.start().owner
    for text in ("old", "new"):
        saved = owner("POST", "programs", {"language": "c", "title": "mine", "source": text})
    assert [row["title"] for row in owner.get("programs")["programs"]] == ["mine"]
    assert owner.get(f"programs/{saved['id']}")["files"] == [{"name": "main.c", "text": "new"}]
    owner("DELETE", f"programs/{saved['id']}")
    assert owner.get("programs")["programs"] == []


def test_the_class_table(portal):
    portal.start()
    ann, _, lecturer = portal.user("ann"), portal.user("idle"), portal.user("dr", "--lecturer")
    good = [ann.run("true", title=title) for title in ("=Lab 1", "lab 1 again")]
    failed = ann.run("false", title="lab 2")

    def shown(query):
        return [(row["user"], row.get("id")) for row in lecturer.get(f"class?{query}")["rows"]]

    least = min(good, key=lambda job: job["job_energy_j"])
    assert shown("") == [("ann", failed["id"]), ("idle", None)]
    assert shown("show=best")[0] == ("ann", least["id"])
    assert shown("title=LAB+1")[0] == ("ann", good[1]["id"])
    rows = rows_of(lecturer.send("GET", "/api/class.csv?show=all"))
    assert [row["title"] for row in rows] == ["'=Lab 1", "lab 1 again", "lab 2", ""]
    assert float(rows[0]["job_energy_j"]) == pytest.approx(good[0]["summary"]["job_energy_j"])
