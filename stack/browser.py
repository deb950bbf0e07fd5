"""The system's Chromium, driven by Playwright."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, sync_playwright

from stack.programs import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Chromium reads only the last list of features, so this one stands in for Playwright's too.
UNWANTED = [
    # Each new context would start a renderer for these, which costs more than its page does.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI"),
    "SpareRendererForSitePerProcess",
    # These would reach other hosts.
    *("AimEnabled", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    # These get in the way of a driver.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "HttpsUpgrades", "LensOverlay"),
]
LIGHT = [
    f"--disable-features={','.join(UNWANTED)}",
    "--disable-gpu",
    "--disable-software-rasterizer",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    path, as_root = program("chromium"), os.geteuid() == 0  # Its sandbox cannot start as root.
    with sync_playwright() as playwright:
        launch = playwright.chromium.launch
        with closing(
            launch(executable_path=path, args=QUIET + LIGHT, chromium_sandbox=not as_root)
        ) as browser:
            yield browser
