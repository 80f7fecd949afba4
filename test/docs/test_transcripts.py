"""Runs the commands that the manual shows, and compares their output with the page's.

A `console` block is a transcript. A command follows `$ `, and goes on in lines that begin with
`> `. The other lines are its output, stdout and stderr together. All the commands of a page run
in one shell, in an empty folder that has a copy of `examples`, and with `$prefix` set to the build.

The comparison ignores addresses and the amount of white space, so a page may wrap a long line.
`...` stands for any text in its line or, on a line by itself, for any lines.

A comment on the line before another block says how that block is checked:

    <!-- file: NAME -->       It is saved as NAME, for the commands that follow.
    <!-- excerpt: PATH -->    Its lines must be in that file of the repository.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from gantry_testing.places import BUILD, LLVM, SOURCE

BLOCK = re.compile(
    r"^(?:<!-- (?P<use>\w+): (?P<path>\S+) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
ADDRESS = re.compile(r"0x[0-9a-f]{8,}")


def matches(shown, actual):
    patterns = []
    for line in ADDRESS.sub("0x", shown).splitlines():
        if line.strip() == "...":
            patterns.append("(?s:.*)")
        else:
            patterns += [".*" if word == "..." else re.escape(word) for word in line.split()]
    return re.fullmatch(r"\s+".join(patterns), ADDRESS.sub("0x", actual).strip()) is not None


def run_in_one_shell(commands):
    """Returns the output of each command."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GANTRY_")}
    environment |= {"prefix": str(BUILD), "LC_ALL": "C"}
    folders = [str(BUILD / "bin"), str(LLVM), os.environ["PATH"]]
    environment["PATH"] = os.pathsep.join(folders)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "work")
        shutil.copytree(SOURCE / "examples", folder / "examples")
        outputs = [Path(scratch, str(number)) for number in range(len(commands))]
        script = "\n".join(
            f"{{ {command}\n}} > {shlex.quote(str(output))} 2>&1"
            for command, output in zip(commands, outputs, strict=True)
        )
        shell = ["bash", "-c", script]
        subprocess.run(shell, cwd=folder, env=environment, stdin=subprocess.DEVNULL, timeout=600)
        return [output.read_text() for output in outputs]


def faults_of(page):
    """Returns a message for each thing that the text of a page shows and that is not so."""
    faults, steps = [], []
    for block in BLOCK.finditer(page):
        text = block["text"]
        if block["use"] == "file":
            steps.append((f"printf %s {shlex.quote(text)} > {block['path']}", ""))
        elif block["use"] == "excerpt":
            if f"\n{text}" not in "\n" + (SOURCE / block["path"]).read_text():
                faults.append(f"{block['path']} does not have:\n{text}")
        elif block["use"]:
            faults.append(f"'{block['use']}' is neither 'file' nor 'excerpt'")
        elif block["language"] == "console":
            if not text.startswith("$ "):
                faults.append(f"this transcript does not begin with a command:\n{text}")
            steps += [(line.replace("\n> ", "\n"), shown) for line, shown in COMMAND.findall(text)]
    if not steps and "<!-- excerpt: " not in page:
        return [*faults, "the page has no transcript"]
    outputs = run_in_one_shell([command for command, _ in steps])
    for (command, shown), actual in zip(steps, outputs, strict=True):
        if not matches(shown, actual):
            faults.append(f"$ {command}The page shows:\n{shown}It prints:\n{actual}")
    return faults


class Pages(unittest.TestCase):
    def check(self, name):
        faults = faults_of((SOURCE / name).read_text())
        if faults:
            self.fail("\n".join(faults))

    def test_readme(self):
        self.check("README.md")

    def test_tutorial(self):
        self.check("docs/tutorial.md")

    def test_lit_in_ci(self):
        self.check("docs/lit-in-ci.md")

    def test_guides_for_other_compilers(self):
        for name in ("triton", "plain-ptx", "gantry-exec"):
            self.check(f"docs/{name}.md")

    def test_debugging_and_profiling(self):
        for name in ("debugging", "profiling"):
            self.check(f"docs/{name}.md")

    def test_contributing(self):
        self.check("CONTRIBUTING.md")


class PlantedFaults(unittest.TestCase):
    def faults_after(self, name, old, new):
        page = (SOURCE / name).read_text()
        self.assertEqual(page.count(old), 1)
        return faults_of(page.replace(old, new))

    def test_wrong_report(self):
        (fault,) = self.faults_after("README.md", "thread: [100,0,0]", "thread: [101,0,0]")
        self.assertIn("It prints:\ngantry: overrun.mlir:7:5: out of bounds", fault)

    def test_kernel_that_lacks_the_bug(self):
        (fault,) = self.faults_after("README.md", "constant 128", "constant 100")
        self.assertNotIn("out of bounds", fault.partition("It prints:")[2])

    def test_wrong_status(self):
        (fault,) = faults_of("```console\n$ false\n$ echo $?\n0\n```\n")
        self.assertTrue(fault.endswith("It prints:\n1\n"), fault)

    def test_output_that_is_not_shown(self):
        self.assertEqual(len(faults_of("```console\n$ echo one\n```\n")), 1)

    def test_stale_excerpt(self):
        page = "<!-- excerpt: examples/tutorial/shift.mlir -->\n```mlir\n    gpu.barriers\n```\n"
        (fault,) = faults_of(page + "```console\n$ true\n```\n")
        self.assertIn("does not have", fault)

    def test_page_with_nothing_to_run(self):
        self.assertEqual(faults_of("```sh\n$ true\n```\n"), ["the page has no transcript"])

    def test_what_an_ellipsis_covers(self):
        self.assertTrue(matches("a ...\nd\n", "a b c\nd\n"))
        self.assertFalse(matches("a ...\nd\n", "a b\nc\nd\n"))
        self.assertTrue(matches("a\n...\nd\n", "a b\nc\nd\n"))
        self.assertFalse(matches("a\n...\nd\n", "a b\nc\n"))
