"""From TOML and overrides to a tree of components with valid options."""

from seqfw.spec.loading import Spec, changes, load_data_options, load_spec, resolve
from seqfw.spec.overrides import parse_override

__all__ = ["Spec", "changes", "load_data_options", "load_spec", "parse_override", "resolve"]
