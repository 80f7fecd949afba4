"""The page of a profile, as headless Chromium shows it."""

import html
import json
import re

from gantry_testing.cases import ScratchCase, only_in_full
from gantry_testing.commands import run
from gantry_testing.places import BUILD, SOURCE

TRANSPOSE = (SOURCE / "examples/tutorial/transpose.mlir").read_text()
MARKUP = "</script><img src=x onerror=document.title='run'><!--<script>&amp;"
# This runs after the page's own script, and leaves what `ask` returns in the document.
PROBE = """<script>
const all = (selector, from = document) => [...from.querySelectorAll(selector)];
const texts = selector => all(selector).map(each => each.textContent);
const rowAt = line => all("tr.counted").find(row => row.cells[0].textContent == line);
const cells = () => all("svg g").map(g => ["x", "y"].map(name => +g.firstChild.getAttribute(name)));
const answer = document.body.appendChild(document.createElement("output"));
answer.textContent = JSON.stringify((() => { ASK })());
</script>"""


class Page(ScratchCase):
    def make(self, text, *flags, name="p.mlir"):
        (self.folder / name).write_text(text)
        run(BUILD / "bin/gantry-run", "--profile=p.html", *flags, name, cwd=self.folder)
        self.page = (self.folder / "p.html").read_text()

    def ask(self, script):
        file = self.folder / "asked.html"
        file.write_text(self.page + PROBE.replace("ASK", script))
        flags = "--no-sandbox", "--disable-gpu", f"--user-data-dir={self.folder}/browser"
        document = run("chromium-headless-shell", *flags, "--dump-dom", file.as_uri(), timeout=120)
        return json.loads(html.unescape(re.findall("<output>(.*)</output>", document)[-1]))

    @only_in_full
    def test_worst_line_is_marked_and_its_banks_are_drawn(self):
        self.make(TRANSPOSE)
        marked, findings, conflict, clean, sectors, note = self.ask("""
            const first = [texts("tr.marked td.code"), texts("#findings li"), cells()];
            rowAt(20).click(); const store = cells();
            rowAt(19).click();
            return [...first, store, cells(), texts("#note")[0]];""")
        self.assertEqual(marked, [TRANSPOSE.splitlines()[23]])
        self.assertRegex("".join(findings), "^p.mlir:24 each load of %tile takes 32 passes")
        self.assertIn("counts, and not times", note)
        for drawn, columns, rows in ((conflict, 1, 32), (clean, 32, 1), (sectors, 8, 4)):
            self.assertEqual(len(drawn), 32)
            self.assertEqual([len(set(axis)) for axis in zip(*drawn, strict=True)], [columns, rows])

    @only_in_full
    def test_names_and_source_stay_text(self):
        text = TRANSPOSE.replace("@transpose", f'@"{MARKUP}"')
        text = text.replace("gpu.barrier", f"gpu.barrier // {MARKUP}")
        self.make(text, "--target=rocm", name="<b onload=x>.mlir")
        title, elements, source, names, headings, caveats = self.ask("""
            return [document.title, all("img, h2 b, li b").length, texts("td.code"),
                    texts("option"), texts("#source h2"), texts("#caveats")[0]];""")
        self.assertEqual((title, elements), ("Gantry profile", 0))
        self.assertIn(f"    gpu.barrier // {MARKUP}", source)
        self.assertIn("<b onload=x>.mlir", headings)
        self.assertTrue(names[0].startswith(MARKUP), names)
        self.assertIn("leave out AMD's banks", caveats)

    def test_page_needs_no_other_file_and_has_only_the_kernels_source(self):
        self.make(TRANSPOSE + "// a secret\n")
        self.assertNotRegex(self.page, r"\b(src|href)=|url\(|@import|a secret")
