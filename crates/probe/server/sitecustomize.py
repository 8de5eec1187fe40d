"""Loaded into each Python process of the app, through PYTHONPATH.

It puts probes into the changed modules and templates as they load, and logs those that fire. It writes only beside
itself: code with probes is neither read from a cache nor written to one.
"""

from __future__ import annotations

import ast
import builtins
import json
import os
import sys
import time
from importlib.machinery import PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from types import CodeType, ModuleType
from typing import Any, Callable

FOLDER = os.path.dirname(os.path.abspath(__file__))
# A name that ends with two underscores is not mangled in a class.
PROBE = "__uiproof_ran__"

with open(os.path.join(FOLDER, "plan.json"), encoding="utf-8") as plan_file:
    PLAN = json.load(plan_file)
logged_at: dict[int, float] = {}


def log(event: str, subject: object) -> None:
    try:
        with open(os.path.join(FOLDER, "events"), "ab", buffering=0) as events:
            events.write(json.dumps({event: subject}).encode() + b"\n")
    except OSError:
        pass  # uiproof has ended, and the app is about to.


def ran(probe: int, clock: Callable[[], float] = time.monotonic) -> str:
    """Gives what is false in an expression and nothing in a template."""
    now = clock() * 1000
    if probe not in logged_at or now - logged_at[probe] >= PLAN["repeatMs"]:
        logged_at[probe] = now
        log("ran", probe)
    return ""


def places_in(kind: str, path: object) -> list[dict[str, Any]] | None:
    places: list[dict[str, Any]] | None = PLAN[kind].get(os.path.realpath(str(path)))
    return places


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Puts a function around a method. It is given the method, and then the method's arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **named: around(original, *args, **named))


class Prober(ast.NodeTransformer):
    """Puts a call before each statement and expression that has a place."""

    def __init__(self, places: list[dict[str, Any]]) -> None:
        self.statements: dict[tuple[int, ...], list[int]] = {}
        self.expressions: dict[tuple[int | None, ...], list[int]] = {}
        for place in places:
            if place["isExpression"]:
                self.expressions.setdefault((*place["start"], *place["end"]), []).append(place["id"])
            else:
                self.statements.setdefault(tuple(place["start"] or ()), []).append(place["id"])

    @staticmethod
    def call(probe: int) -> ast.expr:
        return ast.Call(ast.Name(PROBE, ast.Load()), [ast.Constant(probe)], [])

    def calls(self, start: tuple[int, ...], beside: ast.AST) -> list[ast.stmt]:
        return [ast.copy_location(ast.Expr(self.call(probe)), beside) for probe in self.statements.pop(start, [])]

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            probes = self.expressions.pop((node.lineno, node.col_offset, node.end_lineno, node.end_col_offset), [])
            self.generic_visit(node)
            return ast.copy_location(ast.BoolOp(ast.Or(), [*map(self.call, probes), node]), node) if probes else node
        self.generic_visit(node)
        if isinstance(node, ast.Module):
            node.body += self.calls((), node)
        if not isinstance(node, ast.stmt):
            return node
        # A body that starts with a decorator starts on that line.
        first = min([node, *getattr(node, "decorator_list", [])], key=lambda part: part.lineno)
        calls = self.calls((node.lineno, node.col_offset), node) + self.calls((first.lineno, node.col_offset), node)
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return [node, *calls] if is_docstring else [*calls, node]


def compiled_with_probes(path: str, places: list[dict[str, Any]]) -> CodeType:
    with open(path, "rb") as source:
        tree = Prober(places).visit(ast.parse(source.read(), path))
    log("loaded", {"path": os.path.realpath(path), "placed": []})
    code: CodeType = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)
    return code


def get_code(original: Callable[..., Any], loader: SourceFileLoader, name: str) -> Any:
    places = places_in("modules", loader.path)
    return original(loader, name) if places is None else compiled_with_probes(loader.path, places)


def run_main_script(event: str, args: tuple[Any, ...]) -> None:
    """`python app.py` imports nothing, so its run is taken over where Python announces it."""
    places = places_in("modules", args[0]) if event == "cpython.run_file" else None
    if places is not None:
        main: Any = sys.modules["__main__"]
        main.__file__, main.__cached__, main.__loader__ = args[0], None, SourceFileLoader("__main__", args[0])
        exec(compiled_with_probes(args[0], places), vars(main))  # noqa: S102
        raise SystemExit


def template_with_probes(source: str, path: object, tag: Callable[[dict[str, Any]], str]) -> str:
    places = places_in("templates", path)
    if places is None:
        return source
    lines = source.encode().split(b"\n")
    for place in places:
        line, column = place["start"] or (1, 0)
        if line <= len(lines):
            lines[line - 1] = lines[line - 1][:column] + tag(place).encode() + lines[line - 1][column:]
    log("loaded", {"path": os.path.realpath(str(path)), "placed": [place["id"] for place in places]})
    return b"\n".join(lines).decode(errors="replace")


def watch_jinja(jinja: Any) -> None:
    def parse(original: Callable[..., Any], environment: Any, source: str, name: str, path: str) -> Any:
        start, end = environment.block_start_string, environment.block_end_string
        environment.globals[PROBE] = ran
        probed = template_with_probes(
            source, path, lambda place: f"{start} if {PROBE}({place['id']}) {end}{start} endif {end}"
        )
        return original(environment, probed, name, path)

    wrap(jinja.Environment, "_parse", parse)
    jinja.BytecodeCache.set_bucket = lambda *_: None
    wrap(jinja.BytecodeCache, "get_bucket", lambda original, *args: emptied(original(*args)))


def emptied(bucket: Any) -> Any:
    bucket.reset()
    return bucket


def watch_django(tags: Any) -> None:
    def compile_nodelist(original: Callable[..., Any], template: Any) -> Any:
        # Nothing may come before `extends`, so the template as a whole gets no tag.
        template.source = template_with_probes(
            template.source,
            template.origin.name,
            lambda place: f"{{% uiproof_ran {place['id']} %}}" if place["start"] else "",
        )
        return original(template)

    def render(original: Callable[..., Any], template: Any, context: Any) -> Any:
        for place in places_in("templates", template.origin.name) or []:
            if not place["start"]:
                ran(place["id"])
        return original(template, context)

    tags.register.simple_tag(lambda probe: ran(probe), name="uiproof_ran")
    template_class = sys.modules["django.template.base"].Template
    wrap(template_class, "compile_nodelist", compile_nodelist)
    wrap(template_class, "_render", render)


def exec_module(original: Callable[..., Any], loader: SourceFileLoader, module: ModuleType) -> None:
    original(loader, module)
    if loader.name == "jinja2":
        watch_jinja(module)
    elif loader.name == "django.template.defaulttags":
        watch_django(module)


def run_hidden_sitecustomize() -> None:
    """Python loads only the first module of this name, and the project or the system may have one."""
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != FOLDER])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


setattr(builtins, PROBE, ran)
if PLAN["modules"]:
    wrap(SourceFileLoader, "get_code", get_code)
if PLAN["templates"]:
    wrap(SourceFileLoader, "exec_module", exec_module)
if sys.argv and places_in("modules", sys.argv[0]) is not None:
    sys.addaudithook(run_main_script)
run_hidden_sitecustomize()
