"""Fixtures: `box` runs any command, `record` records one both ways, `launch` with lo2s-run only."""
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
import host  # noqa: E402
import skips  # noqa: E402
from browsers import BROWSERS, Page  # noqa: E402
from harness import ROOT, Installation, Recorder, Sandbox  # noqa: E402
from machines import MACHINES  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--build-dir", default=os.environ.get("E2E_BUILD_DIR", ROOT / "build"),
                     help="the build tree to test (default: $E2E_BUILD_DIR, or build)")
    parser.addoption("--stay-root", action="store_true",
                     help="when root, do not run commands as nobody")
    parser.addoption("--browser", choices=BROWSERS, default="chromium",
                     help="the browser for the HTML report (default: chromium)")
    parser.addoption("--machine", choices=MACHINES, default="this",
                     help="where commands run; scripts/test-platforms sets up the others")
    parser.addoption("--kernel", type=Path,
                     help="a kernel image for the guest, with virtio's disk built in")
    parser.addoption("--keep", action="store_true", help="keep the programs and traces")
    parser.addoption("--strict-skips", action="store_true",
                     help="fail a test whose skip does not follow from the machine; see skips.py")


def pytest_sessionstart(session):
    cache = Path(session.config.getoption("build_dir"), "CMakeCache.txt")
    settings = cache.read_text().lower() if cache.exists() else ""
    host.options.switched_off = re.findall(r"^lo2s_with_(\w+):bool=(?:off|0|no)$", settings, re.M)
    host.options.stay_root = session.config.getoption("stay_root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if item.config.getoption("strict_skips") and not skips.is_expected(reason):
        report.outcome = "failed"
        report.longrepr = f"skipped, which tests/e2e/skips.py does not expect here: {reason}"


def pytest_configure():
    """A background job ignores these, and so would every command. A handler is not inherited."""
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def public_folder(pytestconfig):
    """Other users may be locked out of the source tree, and are out of pytest's own folders."""
    os.umask(0o022)
    folder = Path(tempfile.mkdtemp(prefix="lo2s-e2e-")).resolve()
    folder.chmod(0o755)
    yield folder
    if not pytestconfig.getoption("keep"):
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def checker(public_folder):
    otf2_flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "otf2"], text=True)
    program = public_folder / "check_trace"
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-Wall", "-Wconversion", "-Werror", "-I.",
                    "-o", program, "tests/e2e/check_trace.c", "base/memory.c", "base/hash_map.c",
                    *otf2_flags.split()], cwd=ROOT, check=True)
    return program


@pytest.fixture(scope="session")
def installation(pytestconfig, public_folder):
    build = Path(pytestconfig.getoption("build_dir"))
    if not (build / "bin/lo2s-run").exists():
        pytest.exit(f"{build} holds no build; name one with --build-dir=DIR")
    machine = MACHINES[pytestconfig.getoption("machine")]()
    machine.own_kernel = pytestconfig.getoption("kernel")
    installation = Installation(build, public_folder, machine)
    subprocess.run(["chmod", "-R", "a+rX", public_folder], check=True)
    machine.boot(public_folder)
    yield installation
    machine.close()


@pytest.fixture
def box(request, installation, checker, public_folder):
    is_root = os.geteuid() == 0
    needs_root = request.node.get_closest_marker("as_root")
    if needs_root and not is_root:
        pytest.skip("needs root")
    drops_root = is_root and not needs_root and not request.config.getoption("stay_root")
    folder = Path(tempfile.mkdtemp(prefix=request.node.originalname, dir=public_folder))
    folder.chmod(0o755)
    print(f"working in {folder}")
    sandbox = Sandbox(installation, checker, folder, pwd.getpwnam("nobody") if drops_root else None)
    yield sandbox
    sandbox.close()


@pytest.fixture(params=["preload", "launcher"])
def record(request, box):
    return Recorder(box, request.param)


@pytest.fixture
def launch(box):
    return Recorder(box, "launcher")


@pytest.fixture(scope="module")
def browser(pytestconfig):
    driver = BROWSERS[pytestconfig.getoption("browser")]()
    yield driver
    driver.quit()


@pytest.fixture
def page(browser, box):
    shown = Page(browser, box)
    yield shown
    assert shown.errors() == []
