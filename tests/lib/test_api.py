"""The public API stays whole: across releases, and across C, Fortran and Python."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT
from probes import LIBRARY, PASSIVE, WITH_JOULERY, calls, needs
from test_loop import offloading

RELEASED = ROOT / "tests" / "lib" / "released"
HEADER = (ROOT / "include" / "joulery.h").read_text()


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, timeout=120, **options)


def python(code, **env):
    env = {"PYTHONPATH": str(ROOT / "python"), "JOULERY_PREFIX": str(BUILD), **env}
    return output_of(sys.executable, "-B", "-c", f"import joulery\n{code}", env=env).split()


def version_number(joulery):
    major, minor, patch = map(int, joulery("--version").stdout.split()[1].split("."))
    return 10000 * major + 100 * minor + patch


@pytest.fixture
def as_released(tmp_path):
    """Options that build with the released headers, against a library with no symbol versions.

    That library's functions are empty. The program finds today's library when it runs.
    """
    symbols = (RELEASED / "symbols.txt").read_text().split()
    source = "".join(f"void {name}(void) {{}}\n" for name in symbols)
    shared = ["-shared", "-fPIC", "-Wl,-soname,libjoulery.so.0", "-o", tmp_path / "libjoulery.so"]
    output_of("cc", "-xc", "-", *shared, input=source)
    return [f"-I{RELEASED}", f"-L{tmp_path}", f"-Wl,-rpath,{LIBRARY}"]


def test_a_released_binary_runs_on_this_library(joulery, as_released, tmp_path):
    program = tmp_path / "program"
    output_of("cc", "-fopenmp", RELEASED / "program.c", "-o", program, *as_released, "-ljoulery")
    assert "JOULERY_" not in output_of("readelf", "--version-info", program)
    assert joulery("run", program, env=PASSIVE).stdout == "500 0\n"
    summary = joulery.json("show", "last")
    assert calls(summary) == {"solve": 1, "loop/cpu": 1500, "loop/own": 250, "loop/gpu": 250}
    assert summary["work"]["units"] == 3


def test_a_released_binary_offloads_with_this_library(as_released, tmp_path):
    on_cuda, on_openmp = offloading(RELEASED / "program.c", tmp_path, as_released)().split()
    assert int(on_cuda) == 500 and int(on_openmp) > 0


@pytest.mark.parametrize("language", ["c", "c++"])
def test_released_source_compiles_unchanged(language, tmp_path):
    compiler = {"c": "cc", "c++": "c++"}[language]
    needs(compiler)
    for name in "program.c", "cuda_runtime_api.h":
        shutil.copy(RELEASED / name, tmp_path)
    options = ["-fopenmp", "-Wall", "-Wextra", "-Werror", "-I.", *WITH_JOULERY, "-ljoulery"]
    output_of(compiler, f"-x{language}", "program.c", *options, cwd=tmp_path)
    assert output_of(tmp_path / "a.out", env=PASSIVE) == "500 0\n"


def test_every_public_function_is_exported_with_a_version():
    archive = output_of("readelf", "-sW", LIBRARY / "libjoulery.a")
    public = set(re.findall(r"FUNC +GLOBAL +DEFAULT +\d+ (\w+)", archive))
    exported = output_of("readelf", "--dyn-syms", "-W", LIBRARY / "libjoulery.so")
    versions = dict(re.findall(r" (\w+)@@(JOULERY_\S+)", exported))
    assert set(versions) == public
    first = sorted(name for name, version in versions.items() if version == "JOULERY_0.1")
    assert first == sorted((RELEASED / "symbols.txt").read_text().split())


def test_c_fortran_and_python_have_the_same_calls():
    in_c = set(re.findall(r"^JOULERY_API \w+ \*?joulery_(\w+)\(", HEADER, re.M)) | {"EXIT_RESIZE"}
    module = (ROOT / "include" / "joulery.f90").read_text()
    public = " ".join(re.findall(r"public :: (.*)", module))
    assert set(re.findall(r"joulery_(\w+)", public, re.I)) == in_c
    only_python = {"Error", "Measurement", "__version__", "measure", "region"}
    assert set(python("print(*joulery.__all__)")) - only_python == in_c
    assert f"#define JOULERY_EXIT_RESIZE {python('print(joulery.EXIT_RESIZE)')[0]}\n" in HEADER


def test_c_and_python_give_the_commands_version(joulery, tmp_path):
    source = """
#include <joulery.h>
#include <stdio.h>
#if JOULERY_VERSION_NUMBER < JOULERY_MAKE_VERSION(0, 1, 0)
#error
#endif
int main(void) { printf("%s %d %d", JOULERY_VERSION, JOULERY_VERSION_NUMBER, joulery_version()); }
"""
    output_of("cc", "-xc", "-", *WITH_JOULERY, "-ljoulery", input=source, cwd=tmp_path)
    text, number = joulery("--version").stdout.split()[1], str(version_number(joulery))
    assert output_of(tmp_path / "a.out").split() == [text, number, number]
    assert python("print(joulery.__version__, joulery.version())") == [text, number]


@pytest.mark.parametrize(
    "wanted, is_found", [("", 1), ("0.1", 1), ("0.0.1", 0), ("{}.{}", 1), ("{}.{}.99", 0)]
)
def test_cmake_takes_the_versions_whose_api_is_whole(joulery, tmp_path, wanted, is_found):
    version = wanted.format(*divmod(version_number(joulery) // 100, 100))
    shutil.copy(BUILD / "src" / "lib" / "joulery-config-version.cmake", tmp_path)
    (tmp_path / "joulery-config.cmake").touch()
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user NONE)\n"
        f"find_package(joulery {version} QUIET PATHS . NO_DEFAULT_PATH)\n"
        'message(STATUS "found=${joulery_FOUND}")\n'
    )
    assert f"found={int(is_found)}" in output_of("cmake", ".", cwd=tmp_path)


@pytest.mark.parametrize("job, is_wanted", [("7", True), ("8", False)])
def test_fortran_and_python_see_a_request_to_resize(joulery, tmp_path, job, is_wanted):
    needs("gfortran")
    (tmp_path / "resize-7").touch()
    env = {"JOULERY_RUNTIME_DIR": str(tmp_path), "SLURM_JOB_ID": job}
    assert python("print(joulery.resize_wanted())", **env) == [str(is_wanted)]

    source = ROOT / "tests" / "lib" / "calls.f90"
    output_of("gfortran", source, *WITH_JOULERY, "-ljoulery", cwd=tmp_path)
    variables = [f"{name}={value}" for name, value in env.items()]
    script = ["sh", "-c", f'{tmp_path}/a.out "$JOULERY_PROBES"']
    done = joulery("run", "env", *variables, *script, status=75 * is_wanted)
    assert list(map(int, done.stdout.split())) == [version_number(joulery), 0, -1, 0]
    assert joulery.json("show", "last")["work"]["units"] == 3


def test_python_regions_can_overlap(joulery):
    code = """
import joulery, os
joulery.attach(None)
joulery.region_begin("unseen")
joulery.attach(os.environ["JOULERY_PROBES"])
joulery.region_begin("a")
joulery.region_begin("b")
joulery.region_end("a")
joulery.region_end("b")"""
    summary = joulery.run(sys.executable, "-B", "-c", code, env={"PYTHONPATH": ROOT / "python"})
    assert calls(summary) == {"a": 1, "b": 1}


def test_the_static_library_defines_only_names_of_its_own():
    listing = output_of("nm", "--extern-only", "--defined-only", LIBRARY / "libjoulery.a")
    names = [line.split()[2] for line in listing.splitlines() if len(line.split()) == 3]
    assert "joulery_region_begin" in names
    assert [name for name in names if not name.startswith("joulery_")] == []
