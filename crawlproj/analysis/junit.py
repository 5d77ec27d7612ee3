"""An answer as JUnit XML, which CI services show as test results."""

from collections.abc import Sequence
from xml.etree import ElementTree

from crawlproj.analysis.questions.answer import Answer, in_words
from crawlproj.display.terminal import harmless
from crawlproj.store.connection import Document


def junit(
    name: str, answer: Answer, key: Sequence[str], missing: Sequence[str], *, partial: bool
) -> bytes:
    """A failed test for each row, and one more test for whether the crawl is complete."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=fit_for_xml(name))

    def add_test(title: str, result: str = "", lines: Sequence[str] = ()) -> None:
        test = ElementTree.SubElement(
            suite, "testcase", classname=fit_for_xml(name), name=fit_for_xml(title)
        )
        if result:
            outcome = ElementTree.SubElement(test, result, message=fit_for_xml(lines[0]))
            outcome.text = "\n".join(map(fit_for_xml, lines))

    named = [column for column in key if column in answer.columns]
    for row in answer.rows:
        nested = row[answer.nested] if answer.nested else []
        words = [row[column] for column in named]
        if answer.nested in key:
            words.append(nested[0]["url"])
        facts = _facts(row, [column for column in answer.columns if column not in named])
        lines = [facts, *(_facts(item, list(item)) for item in nested)]
        add_test(" ".join(str(word) for word in words if word is not None), "failure", lines)
    if left_out := answer.left_out():
        add_test("rows past the limit", "failure", [left_out])
    elif not answer.rows:
        add_test("none found")
    result = ("skipped" if partial else "error") if missing else ""
    add_test("the crawl is complete", result, ["; ".join(missing)])
    for counted in (root, suite):
        counted.set("tests", str(len(suite)))
        for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            counted.set(total, str(len(suite.findall(f"*/{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _facts(row: Document, names: Sequence[str]) -> str:
    shown = (name for name in names if row[name] not in (None, "", []))
    return ", ".join(f"{name}: {in_words(name, row[name])}" for name in shown)


def fit_for_xml(text: str) -> str:
    """Besides control characters, there are two more that XML cannot hold."""
    return harmless(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
