import pytest
from playwright.sync_api import expect

from stack.browser import chromium
from tests.e2e.console.office import PAGE_PATIENCE, PATIENT, Office

expect.set_options(timeout=1_000 * PAGE_PATIENCE)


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
