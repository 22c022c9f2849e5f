"""`pytest --no-skips`, as in CI: a test that skips fails, unless its reason is listed here."""

import re

import pytest

# What the project's own files do not install. Each pattern must match the whole reason.
ALLOWED = [
    # The portal's languages, other than those that scripts/packages.txt brings.
    r"the language (ada|c-opencl|cobol|csharp|cuda|erlang|go|haskell|java|lisp|lua|objective-c"
    r"|ocaml|pascal|php|pyspark|r|ruby|rust|tcl) needs .*",
    # NVIDIA's header comes only with CUDA.
    r"the build left out: check of nvml\.h",
]


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the tests that would skip")


def fail_if_skipped(report, config):
    if not report.skipped or not config.getoption("no_skips"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if not any(re.fullmatch(pattern, reason) for pattern in ALLOWED):
        report.outcome = "failed"
        report.longrepr = f"skipped, which tests/support/skips.py does not allow: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    fail_if_skipped((yield).get_result(), item.config)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    fail_if_skipped((yield).get_result(), collector.config)
