"""The public interface, a promise a line. `python -m tests.promises.interface` prints it."""

import dataclasses
import inspect

import typer

import geinfer as gi
from geinfer.cli.app import app
from geinfer.cli.running import ExitCode
from geinfer.options import Options
from geinfer.stats.metrics.registry import METRICS


def _parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        default = "" if each.default is each.empty else f"={each.default!r}"
        if each.kind is each.KEYWORD_ONLY:
            # That the keyword is taken is one promise, and its default is another.
            yield from (f"{name}(*, {each.name})", f"{name}(*, {each.name}{default})")
        elif each.name != "self":
            yield f"{name}({place}: {each.name}{default})"


def _members(name, kind):
    if issubclass(kind, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in kind.__bases__)
        return
    is_record = dataclasses.is_dataclass(kind) and not issubclass(kind, gi.Metric | Options)
    if is_record:
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    elif kind is not gi.Metric:
        yield from _parameters(name, kind)
    for member, value in () if issubclass(kind, gi.Metric) else inspect.getmembers(kind):
        # An estimator is made with its options, and of its members only the methods are public.
        if not member.startswith("_") and (
            inspect.isfunction(value) or not issubclass(kind, Options)
        ):
            yield f"{name}.{member}"
            yield from _parameters(f"{name}.{member}", value) if inspect.isfunction(value) else ()


def _python():
    for module, prefix in ((gi, ""), (gi.plots, "plots."), (gi.schemas, "schemas.")):
        for name in module.__all__:
            yield prefix + name
            if inspect.isclass(value := getattr(module, name)):
                yield from _members(prefix + name, value)
            elif inspect.isfunction(value):
                yield from _parameters(prefix + name, value)
    yield from (f"default {name}={value!r}" for name, value in vars(Options()).items())
    yield from (f"metric {name}" for name in METRICS)


def _command_line():
    for name, command in typer.main.get_command(app).commands.items():
        for place, each in enumerate(command.params):
            if each.param_type_name == "argument":
                yield f"geinfer {name} {place}: {each.name}"
            else:
                yield from (f"geinfer {name} {flag}" for flag in each.opts + each.secondary_opts)
    yield from (f"exit {code.value}: {code.name}" for code in ExitCode)


def promises():
    return sorted({*_python(), *_command_line()})


if __name__ == "__main__":
    print(*promises(), sep="\n")
