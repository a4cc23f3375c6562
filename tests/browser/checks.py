"""What no page may do: log an error, call another host, or shut out people who use assistive tools."""

from pathlib import Path

AXE = (Path(__file__).parent / "vendor/axe-core/axe.min.js").read_text()
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE)
    # Without preload, axe makes no requests of its own for the content security policy to refuse.
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations)")
    return [
        f"{each['id']} at {node['html'][:160]}: {node['failureSummary']}"
        for each in found
        if each["impact"] in ("serious", "critical")
        for node in each["nodes"][:3]
    ]


def accessible(page):
    page.wait_for_load_state()
    assert violations(page) == [], page.url


def watch(context, base_url):
    """A list that collects each console error and each request to another host, which is not sent."""
    faults = []

    def stop(route):
        faults.append(f"a request to another host: {route.request.url}")
        route.abort()

    def logged(message):
        if message.type == "error":
            faults.append(f"{message.text} ({message.location['url']})")

    context.route(lambda url: not url.startswith(f"{base_url}/"), stop)
    context.on("console", logged)
    context.on("weberror", lambda error: faults.append(str(error.error)))
    return faults
