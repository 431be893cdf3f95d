"""What a model calls, whichever protocol or framework carries the call."""

from hermes_core.tools.commands import CommandTools
from hermes_core.tools.descriptions import Description, describe
from hermes_core.tools.files import FileTools
from hermes_core.tools.jobs import JobTools

__all__ = ["NAMES", "Description", "Tools", "describe"]

NAMES = (
    "terminal",
    "read_file",
    "write_file",
    "edit_file",
    "job_start",
    "job_input",
    "job_output",
    "job_screen",
    "job_list",
    "job_kill",
    "expose_port",
)


class Tools(CommandTools, FileTools, JobTools):
    """One session's tools. Each of `NAMES` is a method that takes only what a model may choose.

    Its docstring is written for the model, and it returns a dataclass that is fit for JSON.
    """
