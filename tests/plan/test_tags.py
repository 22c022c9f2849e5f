"""Energy tags and policies, from the first run to the settled one."""

import json
from pathlib import Path

import pytest


class Tag:
    """Runs a tag for real, and then rewrites its stored time and energy to those of a made-up job.

    So what the tag learns is exact, however busy this machine is.
    """

    def __init__(self, joulery, name="solver", sensitivity=0.2, idle_w=100):
        self.joulery, self.name = joulery, name
        self.sensitivity, self.idle_w, self.size_s = sensitivity, idle_w, 100

    def run(self, *options, policy="min-energy", status=0, work=None, members=None, **more):
        arguments = ["--tag", self.name, "--policy", policy, *options]
        summary = self.joulery.run(
            *arguments, "sh", "-c", f"sleep 0.01; exit {status}", status=status, **more
        )
        mhz = summary["settings"]["freq_mhz"]["effective"]
        time_s = self.size_s * (1 - self.sensitivity + self.sensitivity * 2400 / mhz)
        energy_j = time_s * (self.idle_w + 200 * (mhz / 2400) ** 2.5)
        (path,) = self.joulery.store.glob(f"runs/*/{summary['id']}/*.json")
        record = json.loads(path.read_text())
        cpu = {
            "energy_j": energy_j,
            "job_energy_j": energy_j,
            "basis": "measured",
            "source": "rapl",
        }
        record.update(time_s=time_s, energy_j=energy_j, components={"cpu": cpu}, flags=[])
        record["workload"].pop("unmetered_w", None)
        if work:
            record["work"] = {"units": work(mhz)}
        path.write_text(json.dumps({**record, **(members or {})}))
        self.reason = summary["policy"]["reason"]
        return mhz

    def settle(self, *options, **more):
        return [self.run(*options, **more) for _ in range(6)]


@pytest.fixture(autouse=True)
def machine(emulate):
    return emulate("knobs")


def test_a_memory_bound_job_settles_at_the_best_allowed_clock(joulery):
    clocks = Tag(joulery).settle()
    assert clocks[0] == 2400 and clocks[1] < 2400 and clocks[-2:] == [1600, 1600]
    (tag,) = joulery.json("tags", "solver")["tags"]
    assert {row["mhz"] for row in tag["settings"] if row["observed"]} == set(clocks)
    assert "<- next run" in joulery("tags", "solver").stdout and "solver" in joulery("tags").stdout


def test_the_limit_is_the_users(joulery):
    assert Tag(joulery).settle("--max-slowdown", "3.6%")[-1] == 2100


def test_it_stays_where_the_rest_of_the_node_eats_the_saving(joulery):
    assert Tag(joulery, sensitivity=1, idle_w=600).settle()[-3:] == [2400] * 3


def test_a_run_that_was_too_slow_makes_the_next_step_back(joulery):
    tag = Tag(joulery)
    settled = tag.settle()[-1]
    tag.sensitivity = 0.3
    assert tag.run() == settled
    assert tag.run() > settled


def test_a_changed_workload_is_learned_again(joulery):
    tag = Tag(joulery)
    tag.settle()
    tag.size_s = 300
    tag.run()
    assert tag.run() == 2400 and "changed" in tag.reason


def test_failed_runs_teach_nothing_and_each_size_learns_alone(joulery):
    tag = Tag(joulery)
    assert [tag.run(status=1), tag.run(), tag.run(env={"OMP_NUM_THREADS": 77})] == [2400] * 3
    assert tag.run() < 2400
    assert len(joulery.json("tags", "solver")["tags"]) == 2


def test_a_run_with_no_exit_status_teaches_nothing(joulery):
    tag = Tag(joulery)
    assert [tag.run(members={"exit_status": None}), tag.run()] == [2400] * 2


def test_the_counters_of_a_run_shape_its_prediction(joulery):
    """One kernel misses the cache and is deaf to the clock, and the other is the reverse."""
    path = Path(joulery("learn", "--kernel", "sleep 0.01").stdout.split()[-1])
    learned = json.loads(path.read_text())

    def runs(sensitivity, misses):
        for mhz in learned["choices"]:
            time_s = 100 * (1 - sensitivity + sensitivity * 2400 / mhz)
            counts = {"cycles": time_s * mhz * 1e6, "instructions": 1e11, "memory_accesses": misses}
            power_w = 100 + 200 * (mhz / 2400) ** 2.5
            yield {"setting": mhz, "time_s": time_s, "power_w": power_w, **counts}

    kinds = {"stream": (0.05, 3e9), "compute": (1, 1e5)}
    learned["kernels"] = {f"{k}{n}": list(runs(*kinds[k])) for k in kinds for n in range(3)}
    path.write_text(json.dumps(learned))
    slowest_s = {}
    for name, (_, misses) in kinds.items():
        events = {"cycles": 2.4e11, "instructions": 1e11, "cache-misses": misses}
        Tag(joulery, name).run(members={"counters": {"events": events, "coverage": 1}})
        slowest_s[name] = joulery.json("tags", name)["tags"][0]["settings"][0]["time_s"]
    assert slowest_s["stream"] < 130 and slowest_s["compute"] > 170


def test_a_job_that_runs_to_a_time_limit_is_not_slowed(joulery):
    assert Tag(joulery, sensitivity=0).settle()[2:] == [2400] * 4
    assert Tag(joulery, "killed", sensitivity=0).settle(status=124) == [2400] * 6


def test_unless_it_reports_its_work(joulery):
    clocks = Tag(joulery, sensitivity=0).settle(work=lambda mhz: 1000 / (0.8 + 0.2 * 2400 / mhz))
    assert clocks[-1] == 1600


@pytest.mark.parametrize("sensitivity, mhz", [(1, 2400), (0.6, 2200), (0.1, 2000)])
def test_min_time_follows_the_sites_thresholds(joulery, jouleryd, sensitivity, mhz):
    jouleryd("[defaults]\nfreq = 2GHz\n[daemon]\nmin-gain = 2.2GHz=5%, 2.4GHz=12.5%")
    clocks = Tag(joulery, sensitivity=sensitivity).settle(policy="min-time")
    assert (clocks[0], clocks[-1]) == (2000, mhz)


def test_site_averages_the_tags_and_recommends_a_default(joulery):
    Tag(joulery, "a/../b").settle()
    Tag(joulery, ".c", sensitivity=0.4).settle()
    (group,) = joulery.json("tags", "--site")["node_types"]
    assert group["tags"] == 2 and group["settings"][-1]["edp"] == 1
    assert group["recommended"]["edp"] == min(row["edp"] for row in group["settings"]) < 1
    assert "recommended default" in joulery("tags", "--site").stdout


def test_a_policy_can_choose_a_cap(joulery, machine):
    arguments = ["--tag", "t", "--policy", "min-edp", "--vary", "cpu-cap"]
    assert joulery.run(*arguments, "true")["settings"]["cpu_cap_w"]["effective"] == 150


def test_learn_stores_every_kernel_at_every_setting(joulery, emulate):
    emulate("knobs", "[cpufreq]\ntable_khz = 2400000 1200000")
    path = joulery.json("learn", "--step", "20ms")["path"]
    with open(path) as stream:
        kernels = json.load(stream)["kernels"]
    assert len(kernels) == 6
    assert all([run["setting"] for run in runs] == [1200, 2400] for runs in kernels.values())
    assert joulery.json("list")["runs"] == []


def test_what_was_learned_shapes_the_second_run(joulery, machine):
    kernel = ["--kernel", "sleep 0.01"]
    path = joulery("learn", *kernel).stdout.split()[-1]
    with open(path) as stream:
        learned = json.load(stream)
    runs = [{"setting": mhz, "time_s": 1, "power_w": mhz / 10} for mhz in learned["choices"]]
    learned["kernels"] = {name: runs for name in "abc"}
    with open(path, "w") as stream:
        json.dump(learned, stream)
    tag = Tag(joulery)
    assert [tag.run(), tag.run()] == [2400, 1200]


def test_a_policy_needs_a_tag(joulery):
    assert "--tag" in joulery("run", "--policy", "min-energy", "true", status=125).stderr
