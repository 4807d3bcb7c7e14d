"""Sets up a clone and starts Phonotope: `python run.py [ARGUMENTS]`, or `python run.py test`.

It needs only Python 3.11 or later. Everything else goes into `.venv` beside this file.
"""

import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

PLATFORMS = (
    "Phonotope runs on macOS 13 or later, on Windows x64, and on Linux with glibc 2.28 or later "
    "(2.31 on ARM), with a 64-bit Python from 3.11 to 3.14. On macOS 13 and on Intel Macs, the "
    "newest is Python 3.13."
)
SOURCES = ("engine", "plugins", "app", "resources")
APP_PACKAGES = (
    "libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 libglib2.0-0 fonts-dejavu-core "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0 libportaudio2"
)
TEST_PACKAGES = "xvfb xauth pulseaudio pulseaudio-utils libasound2-plugins praat openbox"


def missing_packages(wanted: list[str]) -> list[str]:
    """The Debian or Ubuntu packages that are neither installed nor provided by another."""
    if not shutil.which("dpkg-query"):
        return []
    query = ["dpkg-query", "-W", "-f", "${db:Status-Abbrev} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    present = {word.strip(",") for line in lines if line[1:2] == "i" for word in line.split()}
    return [name for name in wanted if name not in present]


def install_packages(wanted: list[str]) -> None:
    if not (missing := missing_packages(wanted)):
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    install = [*sudo, "apt-get", "install", "-y", "--no-install-recommends", *missing]
    print("Some system packages are missing:", " ".join(install), sep="\n  ", file=sys.stderr)
    if sudo and not (sys.stdin.isatty() and input("Run that now? [y/N] ").lower()[:1] == "y"):
        print("Going on without them; the window or sound may not work.", file=sys.stderr)
        return
    subprocess.run([*sudo, "apt-get", "update"], stdout=sys.stderr, check=False)
    quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    subprocess.run(install, stdout=sys.stderr, env=quiet, check=True)


def install_project(extras: str) -> None:
    """Install again only when the dependencies or the clone's location have changed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing Phonotope into {ENVIRONMENT}", file=sys.stderr)
    is_new = not ENVIRONMENT.exists()
    if not (ENVIRONMENT / "created").exists():
        install_packages([] if _can_make_environments() else ["python3-venv"])
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        pip = ["-m", "pip", "install", "-q", "--only-binary", ":all:", "uv"]
        subprocess.run([PYTHON, *pip], check=True)
        (ENVIRONMENT / "created").touch()
    _install_wheels(extras, is_new)
    # Start-up takes half as long again without bytecode, which Python may be told not to write.
    subprocess.run([PYTHON, "-m", "compileall", "-q", *SOURCES], cwd=ROOT, check=False)
    print("Compiling the kernels, so that no map or lesson has to wait", file=sys.stderr)
    subprocess.run([PYTHON, "-m", "phonotope_app.precompile"], cwd=ROOT, check=False)
    stamp.write_text(wanted)


def _install_wheels(extras: str, environment_is_new: bool) -> None:
    """Install the project, with its dependencies from wheels only.

    Otherwise uv takes the newest release even if it has no wheel for this platform, and tries to
    compile it.
    """
    command = [str(PYTHON), "-m", "uv", "pip", "install", "--python", str(PYTHON)]
    command += ["--only-binary", ":all:", "-e", f".{extras}"]
    # A dry run tells a platform without wheels from other failures; the real one shows progress.
    trial = subprocess.run([*command, "--dry-run"], cwd=ROOT, capture_output=True)
    cause = trial.stderr.decode(errors="replace")
    if trial.returncode and "wheels" in cause and "No solution found" in cause:
        if environment_is_new:
            shutil.rmtree(ENVIRONMENT)  # So that another Python can be tried.
        system = f"{platform.platform(terse=True)} ({platform.machine()})"
        sys.exit(
            f"{cause}\nSome of Phonotope's dependencies are not available for Python "
            f"{platform.python_version()} on {system}. {PLATFORMS}"
        )
    subprocess.run(command, cwd=ROOT, check=True)


def hand_over(arguments: list[str]) -> int:
    """Run the environment's Python, and leave Ctrl-C to it: `train` then saves its model."""
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows cannot replace a process. It sends Ctrl-C to the child too, so this one only waits.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    return subprocess.call(command)


def _can_make_environments() -> bool:
    """Debian ships this part of Python separately."""
    return (
        subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True).returncode
        == 0
    )


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  # This file runs before anything checks that.
        sys.exit("Phonotope needs Python 3.11 or later.")
    if sys.maxsize < 2**32:
        sys.exit(f"This is a 32-bit Python. {PLATFORMS}")
    command = arguments[0] if arguments[:1] in (["test"], ["setup"]) else ""
    try:
        install_packages(f"{APP_PACKAGES} {TEST_PACKAGES if command else ''}".split())
        install_project("[test,lint]" if command else "")
    except subprocess.CalledProcessError as error:
        sys.exit(f"The set-up stopped, because this failed: {' '.join(map(str, error.cmd))}")
    if command == "test":
        os.chdir(ROOT)
        return hand_over(["-m", "pytest", "-n", "auto", *arguments[1:]])
    return 0 if command else hand_over(["-m", "phonotope_app", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
