"""Every check of the kit, in the order in which they run. Their ids are stable."""

from hermes_sdk.testing.check import Check
from hermes_sdk.testing.checks import (
    background,
    commands,
    concurrency,
    environment,
    files,
    flags,
    identities,
    lifecycle,
    manifest,
    output,
    packaging,
    provider,
    secrets,
    state,
    timeouts,
)

GROUPS = (
    manifest.checks,
    packaging.checks,
    provider.checks,
    environment.checks,
    flags.checks,
    secrets.checks,
    commands.exits,
    commands.syntax,
    commands.stdin,
    output.exactness,
    output.volume,
    state.checks,
    state.survival,
    timeouts.checks,
    timeouts.cancelling,
    background.checks,
    background.jobs,
    files.checks,
    concurrency.checks,
    identities.isolation,
    identities.persistence,
    lifecycle.checks,
)
CHECKS: tuple[Check, ...] = tuple(check for group in GROUPS for check in group)
