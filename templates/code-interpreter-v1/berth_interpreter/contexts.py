"""The languages, and the contexts that exist."""

import importlib
import os
import threading
from http import HTTPStatus
from pathlib import Path

from .context import Context
from .events import RefusalError
from .kernel import Kernel
from .sandbox import Sandbox

CONTEXTS_MAX = 32

# Each is imported on first use, so the others work without Python's libraries.
KERNELS = {
    "python": ("python_kernel", "PythonKernel"),
    "javascript": ("node_kernel", "NodeKernel"),
    "bash": ("bash_kernel", "BashKernel"),
}
WARM_KERNEL = ("python_kernel", "WarmPythonKernel")
ALIASES = {"": "python", "js": "javascript"}


def _load(module: str, name: str) -> type[Kernel]:
    kind: type[Kernel] = getattr(importlib.import_module(f".{module}", __package__), name)
    return kind


def _parse_language(text: str) -> str:
    language = ALIASES.get(text.lower(), text.lower())
    if language not in KERNELS:
        known = ", ".join(KERNELS)
        raise RefusalError(f'Berth does not have the language "{text}"; it has {known}')
    return language


class Contexts:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._lock = threading.RLock()
        self._all: dict[str, Context] = {}
        self._defaults: dict[str, str] = {}
        self._warming: Context | None = None

    def _add(self, language: str, cwd: str, first: type[Kernel] | None = None) -> Context:
        cwd = str(Path.home() / cwd)
        if "\0" in cwd or not (os.path.isdir(cwd) and os.access(cwd, os.X_OK)):
            raise RefusalError(f'cwd: "{cwd}" is not a folder that the interpreter can enter')

        kind = _load(*KERNELS[language])
        with self._lock:
            if len(self._all) >= CONTEXTS_MAX:
                problem = f"a sandbox has at most {CONTEXTS_MAX} contexts; remove one"
                raise RefusalError(problem, HTTPStatus.CONFLICT)
            kernel = (first or kind)(cwd, self.sandbox.variables)
            context = Context(language, kind, cwd, self.sandbox, kernel)
            self._all[context.id] = context
        return context

    def warm_up(self) -> None:
        self._warming = self._add("python", "", _load(*WARM_KERNEL))
        self._defaults["python"] = self._warming.id

    def await_warm(self) -> None:
        if warming := self._warming:
            warming.await_ready()
            self._warming = None

    def create(self, language: str, cwd: str) -> Context:
        context = self._add(_parse_language(language), cwd)
        try:
            context.await_ready()
        except RefusalError:
            self.remove(context.id)
            raise
        return context

    def default(self, language: str) -> Context:
        language = _parse_language(language)
        with self._lock:
            if self._defaults.get(language) not in self._all:
                self._defaults[language] = self._add(language, "").id
            return self._all[self._defaults[language]]

    def find(self, context_id: str) -> Context:
        if context := self._all.get(context_id):
            return context
        raise RefusalError(f'there is no context "{context_id}"', HTTPStatus.NOT_FOUND)

    def all(self) -> list[Context]:
        with self._lock:
            return list(self._all.values())

    def remove(self, context_id: str) -> None:
        with self._lock:
            context = self._all.pop(self.find(context_id).id)
        context.close()

    def close(self) -> None:
        for context in self.all():
            context.close()
