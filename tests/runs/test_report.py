"""joulery report: its document, and its page in Chromium."""

import time
from xml.etree import ElementTree

import pytest
from browser import browser  # noqa: F401 (a fixture)
from made_runs import make_run
from test_phases import spark_log

MARKUP = "</script><img src=x onerror=alert(1)><!--&{a|b}"


def section(page, kind):
    return next(section for section in page["sections"] if section["type"] == kind)


def test_thinning_keeps_the_energy_and_the_peak(joulery):
    watts = [100] * 20000
    watts[12345] = 900
    make_run(joulery.store, {"n1": {"cpu/0": watts}, "n2": {"cpu/0": watts}}, step_s=0.1)
    power = section(joulery.json("report"), "power")
    for curve, nodes in ((power["all"], 2), (power["nodes"][1], 1)):
        means = curve["components"]["cpu"]
        assert len(means) < len(watts) / 3
        assert sum(means) * curve["step_s"] == pytest.approx(nodes * sum(watts) / 10)
        assert max(curve["peak_w"]) == nodes * 900


def download(driver, button):
    before = set(driver.downloads.iterdir())
    button.click()
    for _ in range(1200):
        for path in set(driver.downloads.iterdir()) - before:
            if path.suffix in (".svg", ".csv") and path.stat().st_size:
                return path.read_text()
        time.sleep(0.05)
    pytest.fail("nothing was downloaded")


def test_the_page_in_chromium(joulery, browser):  # noqa: F811
    node = {"cpu/0": [10, 30, 20], "dram/0": [5, 5, 5]}
    first = make_run(joulery.store, {"n1": node, "n2": node}, command=[MARKUP], tag=MARKUP)
    second = make_run(joulery.store, {"n1": node}, 1, flags=[{"code": "x", "message": MARKUP}])
    joulery("import", "--run", first, spark_log(joulery, (MARKUP, 0, 2), ("b", 1, 3)))
    joulery("report", first, second, "-o", "page.html", "--carbon", "350")
    browser.set_window_size(500, 900)
    browser.get((joulery.folder / "page.html").as_uri())

    def find(selector):
        return browser.find_elements("css selector", selector)

    find(".plot svg path")
    text = find("main")[0].text
    assert MARKUP in text and "150 J" in text and "-50.0% against A" in text and "Carbon" in text
    assert browser.execute_script(
        "return document.images.length === 0 && document.body.scrollWidth <= innerWidth"
    )

    svg, csv = find("figure:has(select) button")
    labels = list(ElementTree.fromstring(download(browser, svg)).itertext())
    assert {"power (W)", "dram", "stage 1: b"} <= set(labels)
    find("option")[1].click()
    assert download(browser, csv).splitlines()[1] == "n1,0,0.001,15"
    assert browser.get_log("browser") == []
