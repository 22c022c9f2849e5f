"""The loop scheduler beside StarPU and plain OpenMP, on two CPU workers and the same kernels."""

import os
import subprocess
import tempfile

from harness import BUILD, ROOT, report

ROUNDS = 3
POLICIES = ["eager", "lws", "dmda"]
OURS = ["static", "adaptive", "macro"]
SMALL = [("empty", 64, 1000), ("stencil", 16, 1000)]
LARGE = [("matmul", 100, 30), ("stencil", 10000, 30), ("kmeans", 1000, 30)]


def build(folder: str) -> str:
    """StarPU is installed only for benchmarks, so this is compiled here."""
    starpu = subprocess.check_output(["pkg-config", "--cflags", "--libs", "starpu-1.3"], text=True)
    library = next(BUILD.glob("lib*/**/libjoulery.so")).parent
    program = f"{folder}/loop_timing"
    options = ["-O2", "-fopenmp", "-DWITH_STARPU", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    options.append(f"-I{BUILD}/include")
    links = [f"-L{library}", f"-Wl,-rpath,{library}", "-ljoulery", *starpu.split()]
    source = str(ROOT / "bench" / "lib" / "loop_timing.c")
    subprocess.run(["cc", *options, source, "-o", program, *links], check=True)
    return program


def best_us(program: str, kernel: str, iterations: int, passes: int) -> dict[str, float]:
    """Each engine's best run. They take turns, so that noise falls on all alike."""
    env = {**os.environ, "STARPU_NCPU": "2", "STARPU_SILENT": "1"}
    env["STARPU_HOME"] = os.path.dirname(program)
    best: dict[str, float] = {}
    sums = set()
    for _ in range(ROUNDS):
        for engine in ["serial", "openmp", *OURS, *POLICIES]:
            name = "starpu" if engine in POLICIES else engine
            time_us, checksum = subprocess.check_output(
                [program, name, kernel, str(iterations), str(passes)],
                env={**env, "STARPU_SCHED": engine},
                stderr=subprocess.DEVNULL,
            ).split()
            best[engine] = min(float(time_us), best.get(engine, float("inf")))
            sums.add(checksum)
    assert len(sums) == 1, "the engines' results differ"
    return best


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = build(folder)
        for case in [*SMALL, *LARGE]:
            times = best_us(program, *case)
            peer = min(POLICIES, key=times.__getitem__)
            print(
                f"{case[0]}, {case[1]} rows: serial {times['serial']:.2f} µs, OpenMP"
                f" {times['openmp']:.2f} µs, StarPU {times[peer]:.2f} µs ({peer})"
            )
            limit = 0.5 if case in SMALL else 1.0
            for engine in OURS:
                ratio = times[engine] / times[peer]
                figures = f"{times[engine]:.2f} µs, {ratio:.3f} of StarPU's"
                report(f"  {engine}", figures, f"at most {limit}", ratio <= limit)


if __name__ == "__main__":
    main()
