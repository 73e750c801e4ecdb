"""The report, in Chromium."""

import pytest
from playwright.sync_api import expect

import toys

pytestmark = pytest.mark.embed


def open_report(page, folder, run, *test):
    result = toys.command("report", run, *test, "-o", folder / "report.html")
    assert result.exit_code == 0, result.stderr
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((folder / "report.html").as_uri())


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")


@pytest.mark.parametrize("head", ["tag", "intent", "translate", "qa", "forecast"])
def test_a_report_fits_a_phone(tmp_path, exported, page, head):
    open_report(page, tmp_path, exported(head)[0], "--test", toys.data_for(head, tmp_path))
    expect(page.locator("#summary")).to_contain_text("Measured against")
    assert overflow(page) == 0


def test_a_long_label_leads_to_its_mistakes_on_a_phone(tmp_path, classifier_run, page):
    label = "a_very_long_label_" * 6
    test = toys.write_csv(tmp_path / "test.csv", [*toys.reviews(30, seed=9), ("unbroken" * 30, label)])
    open_report(page, tmp_path, classifier_run, "--test", test)
    page.get_by_role("link", name=label).click()
    expect(page.locator(":target p")).to_be_in_viewport()
    expect(page.locator(":target p")).to_have_text("unbroken" * 30)
    assert overflow(page) == 0
