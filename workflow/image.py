"""The Apptainer image: built once from pinned requirements, with noisebench bound into it."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import suppress
from itertools import chain
from pathlib import Path

from . import binds
from .locks import try_lock
from .screen import fail, say
from .warm import SOCKETS_PARENT

SHIPPED = Path(__file__).resolve().parents[1]
IS_INSTALLED = SHIPPED.name == "shipped" and (SHIPPED.parent / "locations.py").exists()
PACKAGE = SHIPPED.parent if IS_INSTALLED else SHIPPED / "harness" / "noisebench"
PLUGINS = Path("plugins")
BASE_IMAGE = "docker://python:3.11-bookworm"
CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
LOG_LINES_SHOWN = 12


class Image:
    def __init__(self) -> None:
        self.base = os.environ.get("NOISEBENCH_BASE_IMAGE") or BASE_IMAGE
        names = ("noisebench.def", "install.sh", "requirements.txt")
        self.recipe = {name: (SHIPPED / "containers" / name).read_bytes() for name in names}
        extra = PLUGINS / "requirements.txt"
        self.recipe["extra.txt"] = extra.read_bytes() if extra.is_file() else b""
        if index := os.environ.get("NOISEBENCH_TORCH_INDEX"):
            self.recipe["extra.txt"] += f"\n--extra-index-url {index}\n".encode()
        self.name = f"noisebench-{_short_hash((self.base, self.recipe))}.sif"
        self.cache = _folder_from("NOISEBENCH_CACHE", "resources")
        self.file = self.cache / "images" / self.name
        self.program = "apptainer" if shutil.which("apptainer") else "singularity"

    def build(self) -> None:
        """Does nothing if the image exists."""
        if self.file.exists():
            return
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.with_suffix(".lock").open("w") as lock:
            if try_lock(lock, "Put NOISEBENCH_CACHE on another"):
                say(f"Building {self.file}. This happens once, and takes some minutes.")
            else:
                say(f"Waiting for another process that is building {self.file}.")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.file.exists():
                self._build(self.file.with_suffix(".build"), self.file.with_suffix(".log"))

    def _build(self, folder: Path, log: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for name, content in self.recipe.items():
            (folder / name).write_bytes(content)
        bootstrap, is_address, base = self.base.partition("://")
        if not is_address:
            bootstrap, base = "localimage", str(Path(self.base).absolute())
        command = [self.program, "build"]
        command += ["--build-arg", f"BOOTSTRAP={bootstrap}", "--build-arg", f"BASE_IMAGE={base}"]
        command += shlex.split(os.environ.get("NOISEBENCH_BUILD_OPTIONS", ""))
        # A site's standing binds have no mount points in a half-built image.
        environment = {k: v for k, v in os.environ.items() if not k.endswith(("_BIND", "BINDPATH"))}
        try:
            with log.open("wb") as output:
                status = subprocess.run(
                    [*command, self.name, "noisebench.def"],
                    cwd=folder,
                    env=environment,
                    stdout=output,
                    stderr=output,
                ).returncode
            if status:
                tail = log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
                fail("\n".join([f"the image could not be built. The end of {log}:", *tail]))
            (folder / self.name).replace(self.file)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def set_environment(self, suite: str, results: Path, device: str) -> None:
        """Set the environment from which every container takes its binds and variables."""
        _link(link_to_image(self.name), self.file)
        # In the container, home is the working folder.
        hub = _folder_from("HF_HOME", _folder_from("XDG_CACHE_HOME", "~/.cache") / "huggingface")
        weights = _folder_from("HF_HUB_CACHE", hub / "hub")
        with suppress(OSError):  # a read-only home matters only once there is a download
            weights.mkdir(parents=True, exist_ok=True)
        variables = {
            "NOISEBENCH_CACHE": self.cache,
            "HF_HOME": hub,
            "HF_HUB_CACHE": weights,
            "PYTHONPATH": _import_path(),
            "PYTHONNOUSERSITE": 1,
        }
        data = [*binds.named_by_suite(suite), *binds.recorded_copies(self.cache), PLUGINS]
        folders = binds.folders_to_bind(
            chain(
                [Path.cwd(), PACKAGE, SHIPPED, results, self.cache, hub, weights, *data],
                [Path(tempfile.gettempdir()), SOCKETS_PARENT],
                *map(binds.links_under, data),
                binds.links_under(results, depth=1),
                binds.links_under(self.cache, depth=3),
            )
        )
        files = {os.environ[name] for name in CERTIFICATES if Path(os.getenv(name, "")).is_file()}
        prefix = self.program.upper()
        standing = os.environ.get(f"{prefix}_BIND")
        os.environ[f"{prefix}_BIND"] = ",".join(
            map(str, filter(None, [standing, *folders, *files]))
        )
        os.environ |= {f"{prefix}ENV_{name}": str(value) for name, value in variables.items()}
        os.environ["NOISEBENCH_IMAGE"] = self.name
        os.environ.setdefault(f"{prefix}_QUIET", "1")  # or each job prints its notices
        if device == "cuda":
            os.environ[f"{prefix}_NV"] = "1"


def link_to_image(name: str) -> Path:
    """Snakemake does not quote an image's path, so it gets one that needs no quotes."""
    return Path(".snakemake", "images", name)


def _import_path() -> Path:
    """A folder that holds noisebench and its metadata, and none of the host's other packages."""
    if IS_INSTALLED:
        metadata = next(PACKAGE.parent.glob("noisebench-*.dist-info"))
        files = {file.name: file.read_bytes() for file in metadata.iterdir() if file.is_file()}
    else:
        version = tomllib.loads((SHIPPED / "pyproject.toml").read_text())["project"]["version"]
        files = {"METADATA": f"Name: noisebench\nVersion: {version}\n".encode()}
    folder = Path(".snakemake", "images", _short_hash((PACKAGE, sorted(files.items())))).absolute()
    if not (folder / "noisebench").exists():
        (folder / "noisebench.dist-info").mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / "noisebench.dist-info" / name).write_bytes(content)
        _link(folder / "noisebench", PACKAGE)
    return folder


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    partial = link.with_name(f".{link.name}.{os.getpid()}")
    partial.symlink_to(target)
    partial.replace(link)


def _folder_from(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
