"""The policies as they are on disk. Nothing here touches the database."""

import re
import time
from contextlib import suppress
from pathlib import Path

from panguan.concurrency import run_in_threadpool
from panguan.deployment.file_watcher import DEBOUNCE_SECONDS, FileSignature, read_signature
from panguan.encoding import read_text
from panguan.errors import InvalidInput
from panguan.evaluation.case_runner import require_passing_cases
from panguan.extensions import EXTENSIONS
from panguan.policy.loader import load_definition
from panguan.policy.source_bundle import BUNDLED_DIRECTORY, SETTINGS_KEYS, PolicySource
from panguan.policy.yaml_parser import parse_yaml
from panguan.rules import RuleEngine
from panguan.settings import Settings
from panguan.validation import format_suggestion

POLICY_NAME_PATTERN = re.compile(r"\w[\w.-]{0,63}")
INVALID_POLICY_NAME_MESSAGE = "A policy's name is up to 64 letters, digits or . _ -."
# The fraction of lines that a file must share with a policy's file to count as a copy of it.
_MIN_COPY_SIMILARITY = 0.5


def validate_policy_name(name: str) -> None:
    if not POLICY_NAME_PATTERN.fullmatch(name):
        raise InvalidInput(f'"{name[:80]}" is not a valid policy name. {INVALID_POLICY_NAME_MESSAGE}')


class PolicyFiles:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file_caches: dict[str, PolicyFileCache] = {}

    def get_paths(self, include_shipped: bool = True) -> dict[str, Path]:
        """Return the file of each policy. A user's file overrides the shipped policy of the same name."""
        paths = _list_policy_files(BUNDLED_DIRECTORY) if include_shipped else []
        paths += _list_policy_files(self._settings.base_directory)
        valid_paths = [path for path in paths if POLICY_NAME_PATTERN.fullmatch(path.stem) and path.stem != "default"]
        return {"default": self._settings.config_path} | {path.stem: path for path in valid_paths}

    def list_ignored_files(self) -> list[Path]:
        """Return the YAML files in policies/ whose name is invalid or is used by another file."""
        paths, used_paths = _list_policy_files(self._settings.base_directory), self.get_paths().values()
        return [path for path in paths if path not in used_paths and path.name[0] not in ".~"]

    def list_names(self) -> list[str]:
        return list(self.get_paths())

    def open_source(self, path: Path, name: str | None = None) -> PolicySource:
        """Open `path` so that `extends` resolves to this deployment's policies.

        A copy of the policy `name`, which is inferred by default, can also reference that policy's files.
        """
        source = PolicySource.from_path(path, self._settings.config_path)
        if self.find_policy_by_path(path) is None:
            with suppress(InvalidInput):
                source.original_path = self.get_paths().get(name or self.infer_original_policy(path) or "")
        return source

    def get_file_source(self, name: str) -> PolicySource:
        if name not in (paths := self.get_paths()):
            raise self.build_unknown_policy_error(name)
        return self.open_source(paths[name])

    def get_file_cache(self, name: str) -> PolicyFileCache:
        return self._file_caches.setdefault(name, PolicyFileCache(self, name))

    def matches_shipped_file(self, path: Path) -> bool:
        """Return whether `path` is an unedited copy of a shipped policy, as `panguan init` writes it."""
        try:
            return path.read_bytes() == (BUNDLED_DIRECTORY / "policies" / path.name).read_bytes()
        except OSError:
            return False

    def compile_candidate(self, name: str, source: PolicySource) -> RuleEngine:
        """Validate and compile `source` without publishing it."""
        return run_in_threadpool(RuleEngine.from_source, name, source, EXTENSIONS)

    def find_policy_by_path(self, path: Path) -> str | None:
        return next((name for name, file in self.get_paths().items() if file.resolve() == path.resolve()), None)

    def infer_original_policy(self, path: Path) -> str | None:
        """Return the policy that `path` was copied from.

        In order of precedence: a first line `# policy: NAME`, settings keys, shared lines, the file name, `extends`.
        """
        text = read_text(path)
        tree = parse_yaml(text, str(path))
        if (header := re.match(r"# policy: (\S+)", text)) and header[1] in self.list_names():
            return header[1]
        if not tree.keys().isdisjoint(SETTINGS_KEYS):
            return "default"
        lines, similarities = _extract_content_lines(text), {}
        for name, file in self.get_paths().items():
            with suppress(InvalidInput):
                if file.resolve() != path.resolve() and (policy_lines := _extract_content_lines(read_text(file))):
                    similarities[name] = len(lines & policy_lines) / len(lines | policy_lines)
        best_match = max(similarities, key=lambda name: (similarities[name], name == path.stem), default=None)
        if best_match and similarities[best_match] >= _MIN_COPY_SIMILARITY:
            return best_match
        stem = re.sub(r"^config(?![a-z])", "default", path.stem)
        name_matches = [name for name in similarities if re.match(rf"{re.escape(name)}(?![A-Za-z])", stem)]
        base = str(tree.get("extends"))
        return max(name_matches, key=len, default=base if base in similarities else None)

    def build_unknown_policy_error(self, name: str) -> InvalidInput:
        suggestion = format_suggestion(name, self.list_names())
        return InvalidInput(f'No policy is named "{name}".{suggestion}', code="unknown_policy")


def _list_policy_files(base_directory: Path) -> list[Path]:
    return [path for extension in ("yml", "yaml") for path in sorted(base_directory.glob(f"policies/*.{extension}"))]


def _extract_content_lines(text: str) -> set[str]:
    return {line.partition("#")[0].strip() for line in text.splitlines()} - {""}


class PolicyFileCache:
    """Caches the version of one policy's file, and that its cases pass, for status requests.

    Errors are not cached. Neither is the engine, which would use memory for a policy that is not serving.
    """

    def __init__(self, policy_files: PolicyFiles, name: str) -> None:
        self._policy_files = policy_files
        self._name = name
        self._signature: FileSignature = {}
        self._version = self._tested_version = ""

    def get_version(self) -> str:
        source, started_at = self._policy_files.get_file_source(self._name), time.time()
        is_cached = source.root is not None and source.root / source.entry in self._signature
        if not is_cached or read_signature(self._signature) != self._signature:
            self._version = run_in_threadpool(load_definition, source, EXTENSIONS).version
            signature = read_signature(source.watched_paths)
            # A recently saved file may have changed while it was read.
            is_stable = all(state[0] / 1e9 < started_at - DEBOUNCE_SECONDS for state in signature.values() if state)
            self._signature = signature if is_stable else {}
        return self._version

    def compile_engine(self) -> RuleEngine:
        return self._policy_files.compile_candidate(self._name, self._policy_files.get_file_source(self._name))

    def require_passing_cases(self) -> None:
        if self._tested_version != self._version:
            engine = self.compile_engine()
            require_passing_cases(engine)
            self._tested_version = engine.policy.ref.version
