"""The core reads `plugin.yaml` in place of importing the plugin, so the two must agree."""

from hermes_sdk import hookspecs
from hermes_sdk.testing.check import Group, Skip, require, show
from hermes_sdk.testing.trial import Trial

checks = Group("manifest", fix="Correct plugin.yaml. The SDK reference lists its fields.")


@checks.add()
def valid(trial: Trial) -> None:
    """`plugin.yaml` can be read, and every field has the right form."""
    problems = trial.plugin.manifest.problems
    require(not problems, "well-formed fields", "; ".join(problems))


@checks.add("advice", fix="Add them to plugin.yaml. `hermes plugins list` shows them.")
def described(trial: Trial) -> None:
    """The manifest gives a name, a version and a description."""
    missing = [key for key in ("name", "version", "description") if not trial.plugin.manifest.raw.get(key)]
    require(not missing, "name, version and description", f"no {' and no '.join(missing)}")


@checks.add("advice", fix="Write `kind: backend`.")
def kind(trial: Trial) -> None:
    """The manifest's kind is `backend`."""
    found = trial.plugin.manifest.kind
    require(found == "backend", "the kind 'backend'", show(found))


@checks.add(fix="List the provider's name under `backends`.")
def lists_backend(trial: Trial) -> None:
    """A manifest that lists backends lists this one."""
    backends = trial.plugin.manifest.backends
    if not backends:
        raise Skip("The manifest lists no backends, so the core loads the plugin to find them.")
    name = trial.ask(lambda: trial.provider.name, "name")
    require(name in backends, f"{name!r} under backends", f"only {', '.join(backends)}")


@checks.add(
    fix="List them under `strip_env_keys`. They leak on other backends, where your code is not loaded."
)
def lists_credentials(trial: Trial) -> None:
    """The manifest names every credential that the provider does."""
    manifest = trial.plugin.manifest
    if manifest.strip_env_keys is None:
        raise Skip("The manifest has no strip_env_keys, so the core loads the plugin to find them.")
    missing = sorted(trial.traits.strip_env_keys - manifest.secret_keys)
    require(not missing, "the provider's strip_env_keys", f"it leaves out {', '.join(missing)}")


@checks.add("advice", fix="Add them to the provider's strip_env_keys, which is all that Hermes Agent reads.")
def secrets_declared(trial: Trial) -> None:
    """The provider names every credential that the manifest does."""
    missing = sorted(trial.plugin.manifest.secret_keys - trial.traits.strip_env_keys)
    require(not missing, "the manifest's credentials", f"the provider leaves out {', '.join(missing)}")


@checks.add(fix="Change the default, or add it to `choices`.")
def defaults_allowed(trial: Trial) -> None:
    """A setting's default is one of its choices."""
    for key, spec in trial.plugin.manifest.config_schema.items():
        if spec.choices and spec.default is not None:
            chosen = spec.default if spec.type == "list" else [spec.default]
            allowed = all(value in spec.choices for value in chosen)
            require(allowed, f"a default for {key} among {spec.choices}", show(spec.default))


@checks.add(fix="Remove the default. A secret belongs in the user's .env, never in a published file.")
def no_default_secret(trial: Trial) -> None:
    """No secret setting has a default."""
    schema = trial.plugin.manifest.config_schema
    keys = [key for key, spec in schema.items() if spec.type == "secret" and spec.default]
    require(not keys, "secrets without values", f"{', '.join(keys)} has one")


@checks.add(fix="Correct the hook's name. The SDK reference lists all three.")
def hooks_exist(trial: Trial) -> None:
    """Every `hermes_` hook that the manifest lists is a real one."""
    listed = [hook for hook in trial.plugin.manifest.hooks if hook.startswith("hermes_")]
    unknown = [hook for hook in listed if not hasattr(hookspecs, hook)]
    require(not unknown, "known hooks", f"there is no hook {', '.join(unknown)}")
