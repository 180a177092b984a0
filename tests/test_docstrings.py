"""Every public name is documented in full. ruff checks the form, but cannot tell what is public."""

import doctest
import inspect
import re

import pytest

from tests.test_package import public_functions

FUNCTIONS = {name: f for name, f in public_functions() if inspect.isfunction(f)}


def section(function, title):
    found = re.search(
        rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", inspect.getdoc(function), re.S | re.M
    )
    return found[1] if found else ""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_docstring_has_every_section(name):
    function, signature = FUNCTIONS[name], inspect.signature(FUNCTIONS[name])
    headings = re.findall(r"^\S[^:\n]*", section(function, "Parameters"), re.M)
    documented = set(re.findall(r"\w+", " ".join(headings)))
    assert signature.parameters.keys() - {"self", "ds"} <= documented
    assert section(function, "Returns") or signature.return_annotation in (None, "None")
    assert section(function, "See Also")
    examples = doctest.DocTestParser().get_examples(section(function, "Examples"))
    assert any(example.want for example in examples)
