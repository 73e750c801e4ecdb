"""What a command is made from, a plugin's as well as our own."""

from seqfw.cli.arguments import plugin_files, plugin_option, set_option, utf8
from seqfw.cli.display import print_facts, print_json, print_table
from seqfw.system.plots import figure

__all__ = ["figure", "plugin_files", "plugin_option", "print_facts", "print_json", "print_table", "set_option", "utf8"]
