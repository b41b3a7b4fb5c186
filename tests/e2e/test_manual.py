"""The manual agrees with the tree: its links and the files that it names."""
import re
from collections import Counter

from harness import ROOT

README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)]


def test_relative_links_resolve():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_headings_of_a_page_differ():
    """A link to a repeated heading would lead to the first one."""
    assert not [f"{page.name}: {anchor}" for page in (ROOT / "docs").glob("*.md")
                for anchor, count in Counter(anchors(page)).items() if count > 1]


def test_readme_lists_every_page():
    readme = README.read_text()
    assert not [page.name for page in PAGES
                if page != README and f"({page.relative_to(ROOT)})" not in readme]


def test_named_files_exist():
    tops = "|".join(folder.name for folder in ROOT.iterdir() if folder.is_dir() and
                    not folder.name.startswith((".", "build", "include")))
    named = {name for page in PAGES
             for name in re.findall(rf"`((?:{tops})/[a-z0-9_/.-]*)`", page.read_text())}
    assert len(named) > 30
    assert not {name for name in named if not (ROOT / name).exists()}
