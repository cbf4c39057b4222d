"""Prints every YAML key of a release's schema as JSON. `*` stands for a name that the user chooses.

Only `write_fixtures` runs it, under the release, so the imports name the modules of the release.
"""

import json
from pkgutil import resolve_name
from typing import get_args, get_origin

from pydantic import BaseModel


def list_keys(annotation, prefix):
    if get_origin(annotation) is dict:
        yield from list_keys(get_args(annotation)[1], f"{prefix}*.")
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from list_keys(field.annotation, f"{prefix}{name}.")
    else:
        for argument in get_args(annotation):
            yield from list_keys(argument, prefix)


keys = [*list_keys(resolve_name("panguan.settings:Settings"), "")]
keys += list_keys(resolve_name("panguan.policy.spec:PolicySpec"), "")
for section_name, class_name in resolve_name("panguan:RuleEngine").sections.items():
    keys += [section_name, *list_keys(resolve_name(class_name), f"{section_name}.")]
print(json.dumps(sorted(set(keys))))
