import subprocess
import sys

# A request can fit the document and still make no sense, as random bytes for a photo do: that is 422.
CONFIG = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "401", "404", "409", "422"]
"""


def test_schemathesis_finds_no_fault(server, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    options = ["--checks=all", "--max-examples=5", "--generation-deterministic", "--phases=examples,coverage,fuzzing"]
    access = [f"{server.url}/api/openapi.json", "--header", f"Authorization: Bearer {server.token}"]
    server.catalog.search(text="loads the text tower")
    run = subprocess.run(
        [*command, *access, *options, "--request-timeout=120", "--suppress-health-check=all"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
