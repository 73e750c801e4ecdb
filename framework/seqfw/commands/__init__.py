"""What a command is made from, a plugin's as well as our own."""

from seqfw.commands.arguments import PATH, json_option, plugin_files, set_option, utf8
from seqfw.commands.display import print_facts, print_json, print_table
from seqfw.system.plots import figure

__all__ = [
    "PATH",
    "figure",
    "json_option",
    "plugin_files",
    "print_facts",
    "print_json",
    "print_table",
    "set_option",
    "utf8",
]
