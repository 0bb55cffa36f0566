"""Every route that the product has, as "METHOD /path/{parameter}"."""

import re
from pathlib import Path

E2B_TABLES = Path(__file__).parents[3] / "src/api/e2b/routes.c"
METHODS = {"get", "post", "put", "patch", "delete"}


def documented(contract, on_data_plane=False):
    """The contract's checks keep a served route from being left out of its document."""
    base = contract.document["servers"][0]["url"]
    return [
        f"{method.upper()} {base}{path}"
        for path, item in contract.document["paths"].items()
        for method in sorted(item.keys() & METHODS)
        if ("servers" in item[method]) == on_data_plane
    ]


def e2b_tables():
    """By the table's name. E2B's API has no document here, so this reads the router's source."""
    source = E2B_TABLES.read_text()
    macros = dict(re.findall(r'#define (\w+) "(.*)"', source))

    def expand(expression):
        pieces = re.findall(r'"([^"]*)"|(\w+)', expression)
        return "".join(macros[name] if name else text for text, name in pieces)

    tables = {}
    for name, rows in re.findall(r"route e2b_(\w+)_routes\[\] = {(.*?)\n};", source, re.DOTALL):
        found = re.findall(r'{"([A-Z]+)",([^,]+),', rows)
        assert len(found) == len(re.findall(r"^ *{(?!0})", rows, re.MULTILINE)), name
        tables[name] = [f"{method} {expand(path)}" for method, path in found]
    return tables
