import pytest
from playwright.sync_api import expect

from stack.browser import chromium
from tests.e2e.console.office import Office

expect.set_options(timeout=30_000)
PATIENT = ("--teacher-wait", 90, "--turn-deadline", 120)


@pytest.fixture(scope="module")
def browser(program):
    program("chromium")
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def shared_office(serve, browser):
    return Office(serve("--teacher", "human", "--ask", "early", *PATIENT), browser)


@pytest.fixture
def office(shared_office):
    yield shared_office
    shared_office.tidy()
