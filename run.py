"""Sets up a clone and starts Phonotope: `python run.py [ARGUMENTS]`, or `python run.py test`.

It needs only Python 3.11 or later. Everything else goes into `.venv` beside this file.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

SOURCES = ("engine", "plugins", "app", "resources")
APP_PACKAGES = (
    "libegl1 libgl1 libxkbcommon0 libdbus-1-3 libfontconfig1 libglib2.0-0 fonts-dejavu-core "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0 libportaudio2"
)
TEST_PACKAGES = "xvfb xauth pulseaudio pulseaudio-utils libasound2-plugins praat"


def missing_packages(wanted: list[str]) -> list[str]:
    """Those not installed on Debian or Ubuntu, under their own name or another's."""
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
    """Install again only when the dependencies or the clone's place have changed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing Phonotope into {ENVIRONMENT}", file=sys.stderr)
    if not (ENVIRONMENT / "created").exists():
        install_packages([] if _can_make_environments() else ["python3-venv"])
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        subprocess.run([PYTHON, "-m", "pip", "install", "-q", "uv"], check=True)
        (ENVIRONMENT / "created").touch()
    install = ["-m", "uv", "pip", "install", "--python", str(PYTHON), "-e", f".{extras}"]
    subprocess.run([PYTHON, *install], cwd=ROOT, check=True)
    # Start-up takes half as long again without bytecode, which Python may be told not to write.
    subprocess.run([PYTHON, "-m", "compileall", "-q", *SOURCES], cwd=ROOT, check=False)
    stamp.write_text(wanted)


def _can_make_environments() -> bool:
    """Debian ships this part of Python separately."""
    return (
        subprocess.run([sys.executable, "-c", "import ensurepip"], capture_output=True).returncode
        == 0
    )


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036  # This file runs before anything checks that.
        sys.exit("Phonotope needs Python 3.11 or later.")
    command = arguments[0] if arguments[:1] in (["test"], ["setup"]) else ""
    try:
        install_packages(f"{APP_PACKAGES} {TEST_PACKAGES if command else ''}".split())
        install_project("[test,lint]" if command else "")
    except subprocess.CalledProcessError as error:
        sys.exit(f"The set-up stopped, because this failed: {' '.join(map(str, error.cmd))}")
    if command == "test":
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    return 0 if command else subprocess.call([PYTHON, "-m", "phonotope_app", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
