"""Accounts, and who may do what."""

import csv
import io

import pytest
from portal import TOKEN, Client

PROGRAM = {"language": "shell", "source": "true"}
ABOUT_A_JOB = [
    ("GET", "jobs/1"),
    ("GET", "jobs/1/program"),
    ("GET", "jobs/1/power"),
    ("GET", "jobs/1/power.csv"),
    ("GET", "report?jobs=1"),
    ("GET", "report.html?jobs=1"),
    ("POST", "jobs/1/cancel"),
    ("DELETE", "jobs/1"),
]
ABOUT_A_PROGRAM = [("GET", "programs/1"), ("DELETE", "programs/1")]
ABOUT_THE_CLASS = [("GET", "class"), ("GET", "class.csv")]


def cookie_of(portal):
    response = portal.stranger.send("POST", "/api/session", {"token": TOKEN})
    return response.headers["Set-Cookie"]


def test_a_student_sees_and_changes_nothing_of_anothers(portal):
    portal.start()
    ann, bob, lecturer = portal.user("ann"), portal.user("bob"), portal.user("dr", "--lecturer")
    ann.run("true")
    ann("POST", "programs", PROGRAM)
    own = bob.run("true")["id"]
    for method, path in ABOUT_A_JOB + ABOUT_A_PROGRAM + [("GET", f"report?jobs={own},1")]:
        bob(method, path, status=404)
    for method, path in ABOUT_THE_CLASS:
        bob(method, path, status=403)
    for method, path in ABOUT_A_JOB + ABOUT_A_PROGRAM + ABOUT_THE_CLASS + [("POST", "jobs")]:
        portal.stranger(method, path, status=401)
    assert [job["id"] for job in bob.get("jobs")["jobs"]] == [own]
    assert bob.get("programs")["programs"] == []
    bob("POST", "programs", {**PROGRAM, "source": "of the same title"})
    assert ann.get("programs/1")["files"][0]["text"] == "true"
    assert lecturer.get("jobs/1")["user"] == "ann"
    lecturer.get("programs/1", status=404)


def test_no_password_or_token_is_stored_and_the_data_is_private(portal):
    [ann] = portal.start().accounts("add", "Ann")
    token = portal.log_in(" ANN ", ann["password"]).headers["Authorization"].split()[1]
    stored = b"".join(path.read_bytes() for path in portal.data.glob("portal.sqlite*"))
    assert b"$argon2id$" in stored
    assert not any(secret.encode() in stored for secret in (ann["password"], token, TOKEN))
    assert all(path.stat().st_mode & 0o077 == 0 for path in [portal.data, *portal.data.iterdir()])


def test_wrong_passwords_are_limited_for_each_name(portal):
    portal.start()
    [ann], [bob] = portal.accounts("add", "ann"), portal.accounts("add", "bob")
    for name in ("ann", "nobody"):
        attempt = {"name": name, "password": "wrong"}
        statuses = [portal.stranger.send("POST", "/api/session", attempt).status for _ in range(7)]
        assert statuses[:5] == [401] * 5 and statuses[6] == 429
    portal.stranger("POST", "session", ann, status=429)
    for _ in range(7):
        portal.log_in("bob", bob["password"])


def test_wrong_tokens_are_limited_and_sessions_go_on(portal):
    ann = portal.start().user("ann")
    guesser = Client(portal, "wrong")
    assert 429 in (guesser.send("GET", "/api/jobs").status for _ in range(1000))
    ann.get("jobs")


def test_what_ends_a_session(portal):
    [account] = portal.start().accounts("add", "ann")
    first, second = [portal.log_in("ann", account["password"]) for _ in range(2)]
    first("POST", "password", {"old": "wrong", "new": "long enough"}, status=401)
    first("POST", "password", {"old": account["password"], "new": "short"}, status=400)
    first("POST", "password", {"old": account["password"], "new": "long enough"})
    second.get("jobs", status=401)

    ann = portal.log_in("ann", "long enough")
    ann("DELETE", "session")
    ann.get("jobs", status=401)

    ann = portal.log_in("ann", "long enough")
    [account] = portal.accounts("reset", "ann")
    ann.get("jobs", status=401)

    ann = portal.log_in("ann", account["password"])
    portal.accounts("role", "ann", "closed")
    ann.get("jobs", status=401)
    portal.stranger("POST", "session", account, status=401)


def test_other_sites_cannot_use_the_cookie(portal):
    cookie = cookie_of(portal.start())
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    browser = Client(portal, headers={"Cookie": cookie.split(";")[0]})
    for forged in (
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
    ):
        browser("POST", "jobs", PROGRAM, headers=forged, status=403)
        portal.stranger("POST", "session", {"token": TOKEN}, headers=forged, status=403)
    assert browser.get("jobs")["jobs"] == []
    browser("POST", "jobs", PROGRAM, headers={"Origin": f"http://127.0.0.1:{portal.port}"})
    portal.owner("POST", "jobs", PROGRAM, headers={"Content-Type": "as curl sends it"})


def test_a_foreign_host_is_refused(portal):
    portal.start()
    for host in ("evil.example", "localhost.evil.example:80", "10.1.2.3"):
        for path in ("/", "/api/jobs"):
            assert portal.owner.send("GET", path, headers={"Host": host}).status == 403
    portal.owner.get("jobs", headers={"Host": "LOCALHOST:1234"})


def test_every_reply_has_a_content_security_policy(portal):
    portal.start()
    for path in ("/", "/api/jobs", "/api/class.csv", "/<script>"):
        headers = portal.owner.send("GET", path).headers
        assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_size_and_rate_limits(portal):
    portal.configure(request="10kB", queued=2, per_minute=4, kept=3)
    ann, bob = portal.start().user("ann"), portal.user("bob")
    large = {**PROGRAM, "input": "x" * 3_000_000}
    assert "10.0 kB" in ann("POST", "jobs", large, status=413)["error"]

    jobs = [ann.occupy(), ann.submit("true")]
    assert "2 in the queue" in ann("POST", "jobs", PROGRAM, status=429)["error"]
    ann.cancel(jobs[0])
    ann.wait(jobs[1])

    for _ in range(3):
        bob.run("true")
    assert "delete" in bob("POST", "jobs", PROGRAM, status=429)["error"]
    refusals = [bob("POST", "jobs", PROGRAM, status=429)["error"] for _ in range(8)]
    assert "4 times a minute" in refusals[-1]


def test_one_students_flood_leaves_the_others_alone(portal):
    portal.configure(requests=1)
    ann, bob = portal.start().user("ann"), portal.user("bob")
    assert 429 in (ann.send("GET", "/api/jobs").status for _ in range(200))
    bob.get("jobs")


def test_a_proxy_says_who_is_asking_if_it_knows_the_secret(portal):
    portal.configure(proxy_header="X-Remote-User")
    assert "password" not in portal.start().accounts("add", "dr", "--lecturer")[0]
    secret = (portal.data / "proxy-secret").read_text()

    def through_proxy(name, secret=secret):
        return Client(portal, headers={"X-Remote-User": name, "X-Joulery-Proxy": secret})

    assert through_proxy("Ann@uni").run("true")["user"] == "ann@uni"
    through_proxy("ann@uni").get("class", status=403)
    through_proxy("ann@uni")("POST", "jobs", PROGRAM, 403, {"Content-Type": "text/plain"})
    assert through_proxy("dr").get("class")["rows"][0]["user"] == "ann@uni"
    through_proxy("dr", "guess").get("class", status=403)
    through_proxy("portal owner").get("class", status=400)
    portal.accounts("role", "ann@uni", "closed")
    through_proxy("ann@uni").get("jobs", status=403)


def test_a_public_address(portal, joulery):
    portal.configure(url="https://energy.example/lab")
    weak = joulery(
        "serve", "--data", portal.data, "--listen=0", env={"JOULERY_TOKEN": "a"}, status=2
    )
    assert "16 characters" in weak.stderr
    assert "Secure" in cookie_of(portal.start())
    assert portal.link.startswith("https://energy.example/lab/?token=")
    headers = {"Host": "energy.example", "Origin": "https://energy.example"}
    portal.owner("POST", "jobs", PROGRAM, headers=headers)


@pytest.mark.parametrize(
    "text",
    [
        "username,name,role\nann,Ann Ångström,\nBOB,Bob Byte,Teacher\n",
        "\ufeffHPC 101\r\n\r\nFirst name;Surname;ID number;Login;Role\r\n"
        "Ann;Ångström;1;ann;Student\r\n;;;;\r\nBob;Byte;2;bob;lecturer\r\nBob;Byte;2;bob;lecturer",
    ],
)
def test_a_class_list(portal, joulery, text):
    (joulery.folder / "class.csv").write_text(text)
    printed = joulery("accounts", "import", "class.csv", "--data", portal.data).stdout
    assert portal.accounts("list") == [
        {"name": "ann", "full_name": "Ann Ångström", "role": "student"},
        {"name": "bob", "full_name": "Bob Byte", "role": "lecturer"},
    ]
    assert portal.accounts("import", "class.csv") == []
    portal.start()
    for row in csv.DictReader(io.StringIO(printed)):
        portal.log_in(row["name"], row["password"])


@pytest.mark.parametrize(
    "text, cause",
    [
        ("name,grade\nAnn,1\n", "--column"),
        ("user,name\nann,Ann\nbob b,Bob\n", "line 3"),
        ("user,name\nann,Ann\nANN,Annabel\n", "somebody above"),
    ],
)
def test_a_bad_class_list_adds_nobody(portal, joulery, text, cause):
    assert (
        cause
        in joulery("accounts", "import", "-", "--data", portal.data, input=text, status=2).stderr
    )
    assert portal.accounts("list") == []
