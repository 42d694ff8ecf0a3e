"""ES modules linked into one text as they are loaded: a widget, or a page on disk, cannot import files."""

import re
from pathlib import Path

BASE_STYLE = (Path(__file__).with_name("shared") / "base.css").read_text("utf-8")

# The only forms that the modules use, besides the entry's `export default`.
_IMPORT = re.compile(r'^import (\{[\w\s,]+\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)


def linked(entry: Path) -> str:
    """The module `entry`, after all that it imports: each once, in a scope of its own."""
    modules: dict[Path, tuple[str, str]] = {}  # each one's variable, and the code that sets it

    def resolved(path: Path) -> str:
        return _IMPORT.sub(
            lambda line: f"const {line[1]} = {variable((path.parent / line[2]).resolve())};",
            path.read_text("utf-8"),
        )

    def variable(path: Path) -> str:
        if path not in modules:
            code = resolved(path)
            name, exports = f"module{len(modules)}", ", ".join(name for _, name in _EXPORT.findall(code))
            body = _EXPORT.sub(r"\1", code)
            modules[path] = name, f"const {name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"
        return modules[path][0]

    last = resolved(entry)
    return "".join(code for _, code in modules.values()) + last
