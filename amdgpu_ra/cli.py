"""The `amdgpu-ra` command. MIR and tables go to stdout or `-o`, and all else to stderr."""

import argparse
import atexit
import csv
import gc
import io
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from amdgpu_ra import pipeline
from amdgpu_ra.analysis.liveness import Liveness
from amdgpu_ra.analysis.pressure import InstructionPressure, pressure_per_instruction
from amdgpu_ra.errors import Error
from amdgpu_ra.ir.files import write_file
from amdgpu_ra.ir.function import Function
from amdgpu_ra.ir.reader import named
from amdgpu_ra.ir.rebudget import with_budget
from amdgpu_ra.ir.writer import write
from amdgpu_ra.loading import load_all, read_all
from amdgpu_ra.passes.job import CLAUSE_FORMS, PASSES
from amdgpu_ra.result import Result
lazy from amdgpu_ra import lab
lazy from amdgpu_ra.views.explanation import explain
lazy from amdgpu_ra.views.report import report
lazy from amdgpu_ra.views.what_if import sweep

_BUDGET_OPTIONS = {
    "vgprs": "VGPRs that a function may use",
    "sgprs": "SGPRs that it may use",
    "agprs": "AGPRs that it may use",
    "workgroup": "its largest work-group, as in __launch_bounds__",
    "waves": "its fewest waves per SIMD, as in amdgpu_waves_per_eu",
}
_COLUMNS = ("function", "block", "slot", "sgpr", "vgpr", "agpr", "arch_vgpr", "instruction")
# What a shell reports for a command that these signals ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        atexit.register(gc.freeze)  # Or Python searches every object for garbage on its way out.
    try:
        options = _parse(list(sys.argv[1:] if argv is None else argv))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"amdgpu-ra: {message}")
            status: int = options.command(options) or 0
        return status
    except Error as error:
        _say(f"amdgpu-ra: {error}")
    except BrokenPipeError:
        # Python flushes stdout once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        _say(f"amdgpu-ra: {error.filename or 'cannot write'}: {error.strerror}")
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 1


# Arguments


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _parser()
    if argv[:1] != ["lab"]:
        return parser.parse_args(argv)
    options, for_jupyter = parser.parse_known_args(lab.joined_options(argv))
    if stray := [word for word in for_jupyter if not word.startswith("-")]:
        parser.error(f"lab takes one folder, so {stray[0]} is one too many")
    options.for_jupyter = for_jupyter
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amdgpu-ra", description="Learn how LLVM allocates registers for AMD GPUs."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], int | None], text: str
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        added.set_defaults(command=action)
        return added

    lab = command("lab", _lab, "open your own copy of the workbook in JupyterLab")
    lab.epilog = "Any other option, such as --no-browser or --port=8890, goes to Jupyter."
    lab.add_argument("directory", nargs="?", default="workbook", metavar="DIR", help="./workbook")
    lab.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")

    pressure = command("pressure", _pressure, "list the register pressure at each instruction")
    _add_input(pressure)
    pressure.add_argument("--csv", action="store_true", help="write CSV")

    allocate = command("allocate", _allocate, "allocate registers as llc does, and write MIR")
    run = command("run", _run, "run passes by their LLVM names, and write MIR")
    run.epilog = f"Passes: {', '.join(PASSES)}."
    run.add_argument("passes", metavar="PASS[,PASS]")
    why = command("explain", _explain, "say why a kernel spills, and what would help")
    _add_explain_options(why)
    for each in (allocate, run, why):
        _add_input(each)
        each.add_argument(
            "--max-carriers", type=_count, metavar="N", help="VGPRs that may hold spilled SGPRs"
        )
    allocate.add_argument(
        "--clauses", choices=CLAUSE_FORMS, help="first form soft clauses, marked so"
    )
    allocate.add_argument("--banks", action="store_true", help="add LLVM 12's bank reassignment")
    search = allocate.add_argument_group("search")
    search.add_argument("--best", action="store_true", help="look for a better answer than llc's")
    search.add_argument("--seconds", type=float, metavar="N", help="for each function; default: 2")
    search.add_argument("--tries", type=_count, metavar="N", help="a limit that is repeatable")
    search.add_argument("--seed", type=_count, default=0, metavar="N", help="default: 0")
    run.add_argument(
        "--clauses", choices=CLAUSE_FORMS, default="kill", help="how to mark soft clauses"
    )
    return parser


def _add_explain_options(why: argparse.ArgumentParser) -> None:
    why.add_argument("--html", metavar="OUT", help="also write a page with plots and the stepper")
    why.add_argument("--no-advice", action="store_true", help="do not try other budgets")
    why.add_argument("--no-llc", action="store_true", help="do not start llc to compare")
    form = why.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="write JSON")
    form.add_argument("--why", metavar="VALUE", help="tell the story of one spilled value")
    form.add_argument("--sweep", action="store_true", help="add a table over waves per SIMD")


def _add_input(parser: argparse.ArgumentParser) -> None:
    kinds = "a .mir, .ll, .llir, .bc, .cl or .hip file, a shipped kernel, or - for stdin"
    parser.add_argument("file", metavar="FILE", help=kinds)
    parser.add_argument("-o", dest="output", default="-", metavar="OUT", help="default: stdout")
    parser.add_argument("--mcpu", metavar="GPU", help="default: the file's target-cpu")
    parser.add_argument("--mattr", default="", help="as for llc, such as --mattr=-xnack")
    parser.add_argument("--function", metavar="NAME", help="default: every function in the file")
    budget = parser.add_argument_group("budget (default: what the function's attributes say)")
    for name, text in _BUDGET_OPTIONS.items():
        budget.add_argument(f"--{name}", type=_count, metavar="N", help=text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


# Commands


def _lab(options: argparse.Namespace) -> int:
    directory = Path(options.directory)
    _say(lab.prepare_workbook(directory))
    return 0 if options.copy_only else lab.start_jupyter(directory, options.for_jupyter)


def _pressure(options: argparse.Namespace) -> None:
    tables = {fn: pressure_per_instruction(Liveness(fn)) for fn in _functions(options)}
    if options.csv:
        _put(options, _as_csv(tables))
    else:
        _put(options, "\n".join(_as_text(fn, rows) for fn, rows in tables.items()))
    for fn, rows in tables.items():
        _say(_peaks(fn, rows))


def _allocate(options: argparse.Namespace) -> None:
    if not options.best and (options.seconds is not None or options.tries is not None):
        raise Error("--seconds and --tries limit the search, so they need --best.")
    names = "max_carriers", "clauses", "banks", "best", "seconds", "tries", "seed"
    chosen = {name: getattr(options, name) for name in names}
    results = []
    for fn in _functions(options):
        results.append(result := pipeline.allocate(fn, **chosen))
        if result.search and result.search.interrupted:
            chosen["tries"] = 0  # The rest get greedy's answer, so that the output is whole.
    _report(options, results)


def _run(options: argparse.Namespace) -> None:
    results = [
        pipeline.run(options.passes, fn, max_carriers=options.max_carriers, clauses=options.clauses)
        for fn in _functions(options)
    ]
    _report(options, results)


def _explain(options: argparse.Namespace) -> None:
    _protect_input(options, "--html", options.html or "-")
    if options.html and Path(options.html).resolve() == Path(options.output).resolve():
        raise Error("the page and the text need a place each. Give --html another file.")
    advise = not options.no_advice
    llc = False if options.no_llc else None
    functions, carriers = _functions(options), options.max_carriers
    if options.why and len(functions) > 1:
        raise Error(f"{options.file} has {len(functions)} functions, so --why needs --function.")
    found = [explain(fn, advise, llc, max_carriers=carriers) for fn in functions]
    if options.json:
        parts = [json.dumps([each.data() for each in found], indent=1)]
    else:
        parts = [repr(each.why(options.why) if options.why else each) for each in found]
    if options.sweep:
        for at, fn in enumerate(functions):
            swept = sweep(fn, max_carriers=carriers)
            if len(swept.trials) < swept.planned:
                raise KeyboardInterrupt
            parts[at] += f"\n\n{swept}"
    if options.html:
        write_file(Path(options.html), report(found).encode())
    _put(options, _printable("\n\n\n".join(parts)) + "\n")


# Input and output


def _protect_input(options: argparse.Namespace, flag: str, name: str) -> None:
    source, output = Path(options.file), Path(name)
    if name != "-" and source.is_file() and output.exists() and output.samefile(source):
        raise Error(f"{output} is the input. Give {flag} another file.")


def _functions(options: argparse.Namespace) -> list[Function]:
    """The functions that were asked for, each with the budget that was asked for."""
    _protect_input(options, "-o", options.output)
    if options.file == "-":
        functions = read_all(sys.stdin.buffer, "<stdin>", options.mcpu, options.mattr)
    else:
        functions = load_all(options.file, options.mcpu, options.mattr)
    if options.function is not None:
        functions = [named(functions, options.function)]
    budget = {name: getattr(options, name) for name in _BUDGET_OPTIONS}
    return [with_budget(fn, **budget) for fn in functions]


def _report(options: argparse.Namespace, results: list[Result]) -> None:
    summaries = "\n".join(map(repr, results))
    _put(options, write([result.after for result in results]))
    _say(summaries)


def _put(options: argparse.Namespace, text: str) -> None:
    if options.output != "-":
        write_file(Path(options.output), text.encode())
        return
    # One write may take only a part, as when the reader goes away in the middle.
    rest = memoryview(text.encode())
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def _say(text: str) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def _printable(text: str) -> str:
    """Names come from the input, so their control characters must not reach the terminal."""
    shown = (each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
    return "".join(shown)


def _cells(fn: Function, rows: list[InstructionPressure]) -> Iterator[tuple[object, ...]]:
    for entry, _, at in rows:
        text = " ".join(line.strip() for line in entry.code.text(fn.classes).splitlines())
        yield f"bb.{entry.block}", entry.number, at.sgpr, at.vector, at.agpr, at.vgpr, text


def _as_text(fn: Function, rows: list[InstructionPressure]) -> str:
    layout = "{:<7}{:>7}{:>6}{:>6}{:>6}{:>11}  {}\n"
    lines = [layout.format(*cells) for cells in (_COLUMNS[1:], *_cells(fn, rows))]
    return f"{fn.name} for {fn.gpu}\n{''.join(lines)}"


def _as_csv(tables: dict[Function, list[InstructionPressure]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for fn, rows in tables.items():
        writer.writerows(map(_inert, (fn.name, *cells)) for cells in _cells(fn, rows))
    return out.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _peaks(fn: Function, rows: list[InstructionPressure]) -> str:
    budget = fn.budget
    limits = {"sgpr": budget.sgprs, "vgpr": budget.vgprs, "agpr": budget.agprs}
    peaks = {file: max((getattr(row.at, file) for row in rows), default=0) for file in limits}
    parts = (f"{peaks[file]} of {limit} {file.upper()}s" for file, limit in limits.items() if limit)
    return f"{fn.name} for {fn.gpu}: pressure peaks at {', '.join(parts)}"
