"""The inputs of a policy: its YAML, the files that it references and the environment variables that it reads.

A source on disk records what the loader reads. The database stores that record as the version, and a source that is
restored from it never reads the disk.
"""

import difflib
import json
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from panguan.encoding import read_text
from panguan.errors import InvalidInput, PolicyError
from panguan.policy.yaml_editor import remove_root_keys
from panguan.policy.yaml_parser import YamlMapping, parse_yaml

# The wheel contains the repository's config.yaml and policies/ inside the package.
_WHEEL_DIRECTORY = Path(__file__).resolve().parents[1] / "defaults"
BUNDLED_DIRECTORY = _WHEEL_DIRECTORY if _WHEEL_DIRECTORY.is_dir() else _WHEEL_DIRECTORY.parents[1]
_BUNDLED_PREFIX = "@shipped/"

# The top-level keys that configure a deployment. They contain credentials, so stored versions omit them.
SETTINGS_KEYS = ("server", "llm", "database", "log", "review", "gateway", "services")
_KEY_PATTERN = re.compile(r"""(\s*)["']?([A-Za-z_]\w*)""")
_SECRET_NAME_PATTERN = re.compile(r"(?i)(?:^|_)(?:api)?(?:key|token|secret|password|passwd|credential)s?(?:_|$)")
_SECRET_COMMENT_PATTERN = re.compile(r"(?i)\s*#.*(?:(?:api_key|password|secret|token)\s*[:=]|://\S+@)")


@dataclass
class PolicySource:
    entry: str
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    root: Path | None = None
    config: Path | None = None
    # The file that `entry` is a copy of. A referenced file that the copy lacks is resolved relative to this one.
    original_path: Path | None = None
    # Every path that was read or checked, so that a watcher can detect when to reload.
    watched_paths: set[Path] = field(default_factory=set)

    @classmethod
    def from_path(cls, path: Path, config: Path | None = None) -> PolicySource:
        """`extends: default` refers to `config`; other names refer to the policies/ directory next to it."""
        path = path.absolute()
        root = config.parent if config and path.parent == config.parent / "policies" else path.parent
        return cls(path.relative_to(root).as_posix(), root=root, config=config)

    @classmethod
    def loads(cls, stored: str) -> PolicySource:
        return cls(**json.loads(stored))

    def dumps(self) -> str:
        documents = {self.entry, *self.bases.values()}
        files = {name: _strip_settings(text, name) if name in documents else text for name, text in self.files.items()}
        stored = {"entry": self.entry, "files": files, "variables": self.variables, "bases": self.bases}
        return json.dumps(stored, ensure_ascii=False)

    def copy_with_files(self, changes: dict[str, str]) -> PolicySource:
        """Return a copy, which never reads the disk, with the files in `changes` replaced or added."""
        files = self.files | {name: _normalize_file_text(text) for name, text in changes.items()}
        return PolicySource(self.entry, files, dict(self.variables), dict(self.bases))

    def read_file(self, name: str) -> str:
        if name not in self.files:
            if self.root is None:
                raise InvalidInput(f"{name}: this version of the policy contains no such file")
            self.files[name] = _normalize_file_text(read_text(self._resolve_and_watch_path(name)))
        return self.files[name]

    def list_text_files(self, directory: str) -> list[str]:
        """Return the names of the Markdown and text files below `directory`."""
        if self.root is None:
            names = [name for name in self.files if name.startswith(directory + "/")]
        else:
            directory_path = self._resolve_and_watch_path(directory)
            if not directory_path.is_dir():
                raise InvalidInput(f"{directory_path}: no such directory")
            paths = [path for path in directory_path.rglob("*") if not path.name.startswith((".", "~"))]
            self.watched_paths.update(path for path in paths if path.is_dir())
            names = [f"{directory}/{path.relative_to(directory_path).as_posix()}" for path in paths if path.is_file()]
        return sorted(name for name in names if name.lower().endswith((".md", ".markdown", ".txt")))

    def get_variable(self, name: str) -> str | None:
        """Record the value, so that the version keeps it. A secret is not recorded: it is read at each load."""
        value = self.variables.get(name, os.environ.get(name))
        if value is not None and not _SECRET_NAME_PATTERN.search(name):
            self.variables[name] = value
        return value

    def resolve_base(self, name: str, origin: str) -> str:
        """Return the name of the file that `extends: name` refers to in the file `origin`."""
        key = f"{origin} extends {name}"
        if key not in self.bases:
            self.bases[key] = self._find_base(name, origin)
        return self.bases[key]

    def _find_base(self, name: str, origin: str) -> str:
        if name.endswith((".yaml", ".yml")):
            return resolve_relative_path(origin, name)
        file = "config.yaml" if name == "default" else f"policies/{name}.yaml"
        candidates = [resolve_relative_path(origin, path) for path in (f"{name}.yaml", file, f"../{file}")]
        if self.config and self.root:
            path = self.config if name == "default" else self.config.parent / file
            relative_path = path.relative_to(self.root) if path.is_relative_to(self.root) else path
            candidates = [candidates[0], relative_path.as_posix()]
        for candidate in [*candidates, _BUNDLED_PREFIX + file]:
            if candidate != origin and (
                candidate in self.files or (self.root and self._resolve_and_watch_path(candidate).is_file())
            ):
                return candidate
        raise InvalidInput(f'no policy named "{name}" to extend: expected the file {file}')

    def _resolve_and_watch_path(self, name: str) -> Path:
        assert self.root is not None
        is_bundled = name.startswith(_BUNDLED_PREFIX)
        path = BUNDLED_DIRECTORY / name.removeprefix(_BUNDLED_PREFIX) if is_bundled else self.root / name
        if self.original_path and not path.exists():
            fallback_path = self.original_path.parent / os.path.relpath(path, (self.root / self.entry).parent)
            path = fallback_path if fallback_path.exists() else path
        self.watched_paths.add(path)
        return path


def resolve_relative_path(origin: str, path: str) -> str:
    """Return the file name in the source of `path`, which is relative to the file `origin`."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), path.replace("\\", "/")))


def parse_settings_tree(text: str, name: str) -> YamlMapping:
    """Parse a config file. If only its policy has a syntax error, parse only the settings, so the service starts."""
    try:
        return parse_yaml(text, name)
    except PolicyError as error:
        lines, keys, in_settings = _normalize_file_text(text).split("\n"), set(), False
        for index, line in enumerate(lines):
            match = _KEY_PATTERN.match(line)
            # An indented settings key counts too, so that it causes a parse error and is not silently ignored.
            if match and (not match[1] or (match[2] in SETTINGS_KEYS and not in_settings)):
                keys.add(match[2])
                in_settings = match[2] in SETTINGS_KEYS
            lines[index] = line if in_settings else ""
        # A misspelled key could be a settings section, and starting without that section is not safe.
        close_matches = (difflib.get_close_matches(key, SETTINGS_KEYS, cutoff=0.75) for key in keys - {*SETTINGS_KEYS})
        if keys.isdisjoint(("evaluation", "decision", "lists", "rules")) or any(close_matches):
            raise
        try:
            return parse_yaml("\n".join(lines).rstrip() or "{}", name)
        except PolicyError:
            raise error from None


def _normalize_file_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _strip_settings(text: str, name: str) -> str:
    root = parse_yaml(text, name)
    if not any(key in root for key in SETTINGS_KEYS):
        return text
    lines = remove_root_keys(text, root, SETTINGS_KEYS).split("\n")
    return "\n".join(line for line in lines if not _SECRET_COMMENT_PATTERN.match(line)) or "{}"
