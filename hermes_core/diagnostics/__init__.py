"""Status and doctor rows as data, from the same resolver and providers that sessions use."""

from hermes_core.diagnostics.backends import BackendRow, backend_rows
from hermes_core.diagnostics.checkup import doctor
from hermes_core.diagnostics.findings import Finding
from hermes_core.diagnostics.settings import SettingRow, setting_findings, setting_rows

__all__ = [
    "BackendRow",
    "Finding",
    "SettingRow",
    "backend_rows",
    "doctor",
    "setting_findings",
    "setting_rows",
]
