"""Do requests one after another, each in a process and a folder of its own.

A request is a line of JSON on stdin, and so is its reply on stdout. An empty line is answered at once.
All that the code prints goes to stderr.
pytest and Hypothesis are loaded once, before the fork, since loading them takes longer than most tests do.
The code under test is loaded after it, so each request meets that code afresh.
"""

import contextlib
import gc
import importlib
import json
import os
import shutil
import signal
import site
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]
TASKS = {
    "inspect": "casebook_inspect",
    "script": "casebook_run",
    "test": "casebook_run",
    "derive": "casebook_derive",
    "polish": "casebook_polish",
    "assertions": "casebook_trace",
    "join": "casebook_join",
    "new_file": "casebook_join",
    "tidy": "casebook_tidy",
    "lint": "casebook_linters",
    "functions": "casebook_changes",
    "serves": "casebook_changes",
    "rate": "casebook_measure",
    "examples": "casebook_measure",
    "project": "casebook_project",
    "observe": "casebook_observe",
}
# These run the project's own tests, which may write beside themselves, and may need the project's version of pytest.
PROJECT_TASKS = {"project", "observe"}
PYTEST = {"pytest", "_pytest", "pluggy"}
# For all else, the harness keeps its own copies of these, whatever the code under test depends on.
RUNNERS = {*PYTEST, "hypothesis"}
SHARED_FOLDERS = ["/tmp", "/dev/shm"]


def tops(paths: list[str]) -> set[str]:
    return {name.split(".")[0] for path in paths if os.path.isdir(path) for name in os.listdir(path)}


def uncompiled(paths: list[str]) -> list[str]:
    """The loaded source files that have no bytecode yet."""
    spaces = [vars(module) for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    pairs = [(space.get("__file__"), space.get("__cached__")) for space in spaces]
    return [
        file
        for file, cached in pairs
        if isinstance(file, str) and isinstance(cached, str) and file.startswith(tuple(paths))
        if not os.path.exists(cached)
    ]


def answer(request: Json, folder: Path) -> NoReturn:
    process = os.getpid()
    for path in request["paths"]:
        site.addsitedir(path)
    reply = importlib.import_module(TASKS[request["task"]]).perform(request)
    if os.getpid() == process:
        files = [it.replace(request["tree"], request["original_tree"], 1) for it in uncompiled(request["paths"])]
        text = json.dumps({"result": reply, "uncompiled": files}, ensure_ascii=False)
        (folder / "reply.json").write_bytes(text.encode(errors="replace"))
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    # Threads that the code left running must not hold up the end.
    os._exit(0)


def enter(request: Json, folder: Path) -> NoReturn:
    os.setsid()
    for name in ("work", "home", "tmp"):
        (folder / name).mkdir()
    request["original_tree"] = request["tree"]
    if request.get("own_test") or request["task"] in PROJECT_TASKS:
        tree, copy = request["tree"], str(folder / "tree")
        shutil.copytree(tree, copy, ignore_dangling_symlinks=True)
        request |= {"tree": copy, "paths": [path.replace(tree, copy, 1) for path in request["paths"]]}
    paths = request["paths"]
    os.chdir(folder / "work")
    tempfile.tempdir = None
    programs = os.pathsep.join([os.environ["PATH"], *(f"{path}/bin" for path in paths)])
    os.environ.update(HOME=f"{folder}/home", TMPDIR=f"{folder}/tmp", PATH=programs, PYTHONPATH=os.pathsep.join(paths))
    os.environ["CASEBOOK_SEED"] = str(request.get("seed") or 0)
    shadowed = tops(paths) & {name.split(".")[0] for name in sys.modules}
    if shadowed & (RUNNERS | sys.stdlib_module_names) & set(request["own"]):
        # What is under test is in use here already, so only a new interpreter would load it from the tree.
        (folder / "request.json").write_text(json.dumps(request))
        os.execv(sys.executable, [sys.executable, __file__, str(folder)])
    replaced = shadowed - RUNNERS - sys.stdlib_module_names
    if request["task"] in PROJECT_TASKS and "pytest" in shadowed:
        replaced |= PYTEST | {name for name in sys.modules if name.startswith("casebook_")}
    for name in list(sys.modules):
        if name.split(".")[0] in replaced:
            del sys.modules[name]
    sys.path[:0] = paths
    answer(request, folder)


def shared_files() -> list[list[str]]:
    return [sorted(os.listdir(folder)) for folder in SHARED_FOLDERS if os.path.isdir(folder)]


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.disable()
    for module in set(TASKS.values()):
        importlib.import_module(module)
    importlib.import_module("casebook_pytest").warm_up()
    gc.freeze()
    gc.enable()
    for line in requests:
        if not line.strip():
            os.write(replies.fileno(), b"{}\n")
            continue
        folder, before = Path(tempfile.mkdtemp(dir=os.environ["SCRATCH"])), shared_files()
        child = os.fork()
        if child == 0:
            os.close(requests.fileno())
            os.close(replies.fileno())
            try:
                enter(json.loads(line), folder)
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        os.waitpid(child, 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        reply: Json = {}
        with contextlib.suppress(OSError, ValueError):
            reply = json.loads((folder / "reply.json").read_bytes())
        shutil.rmtree(folder, ignore_errors=True)
        replies.write(json.dumps({**reply, "left_files": shared_files() != before}).encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    if sys.argv[1:]:
        answer(json.loads(Path(sys.argv[1], "request.json").read_text()), Path(sys.argv[1]))
    serve()
