"""One process serves several profiles, so nothing of one may be kept for the next."""

import contextlib
import dataclasses
import os
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from unittest import mock

from hermes_sdk.errors import AuthenticationError
from hermes_sdk.testing.canary import sees_host
from hermes_sdk.testing.check import Failure, Group, NotTried, Skip, describe, require
from hermes_sdk.testing.checks.outages import Answer, attempt, require_honest
from hermes_sdk.testing.leaks import encodings, holds
from hermes_sdk.testing.reads import Reads
from hermes_sdk.testing.sandbox import Result
from hermes_sdk.testing.trial import Trial

checks = Group(
    "profiles",
    fix="Read self.scope in create_environment, and give each environment its own client. Keep nothing of "
    "a profile in a module, a class, a cache or os.environ.",
)
_MADE_UP = f"invalid-hermes-kit-{uuid.uuid4().hex}"


@dataclass(frozen=True)
class _Visit:
    """What became of another profile's first command."""

    ready: bool
    answer: Answer
    reads: Reads
    on_host: bool
    holds_only_its_own: bool
    """Its environment has this profile's credentials in it, and not the first profile's."""
    first_profile: Answer
    """The first profile's next command, while the other's sandbox was open."""

    @property
    def worked(self) -> bool:
        return _succeeded(self.answer)


def _succeeded(answer: Answer) -> bool:
    return not isinstance(answer, Exception) and answer["exit_code"] == 0


def _visit(trial: Trial, credentials: Mapping[str, str]) -> _Visit:
    """As with a profile's .env file, its credentials are in its scope and not in os.environ."""
    declared, first = trial.traits.strip_env_keys, trial.sandbox()
    contained = trial.traits.is_container and not sees_host(trial)
    others = {name: trial.scope.secret(name) for name in declared if name not in trial.credentials()}
    given, reads, on_host = {**others, **credentials}, Reads(), False
    scope = dataclasses.replace(
        trial.scope,
        home=trial.host_dir / uuid.uuid4().hex[:8],
        secret=lambda name: given.get(name) if name in declared else trial.scope.secret(name),
    )
    provider = trial.bind(reads.watching(scope))
    boxes = []

    def first_command() -> Result:
        boxes.append(trial.create(provider=provider))
        return boxes[0].run("echo answered", 2 * trial.patience)

    with mock.patch.dict(os.environ):
        for name in declared:
            os.environ.pop(name, None)
        ready = False
        with contextlib.suppress(Exception):
            ready = trial.ask(provider.probe, "probe()")[0] == "ready"
        answer, own = attempt(first_command), False
        if _succeeded(answer):
            on_host = contained and sees_host(trial, boxes[0])
            own = any(holds(boxes[0].raw, value) for value in credentials.values())
            own = own and not any(holds(boxes[0].raw, value) for value in trial.credentials().values())
            # All else that the first profile may have been asked before its first command.
            for name in (
                "is_available",
                "doctor_checks",
                "setup_instructions",
                "get_setup_schema",
                "list_sandboxes",
            ):
                with contextlib.suppress(Exception):
                    trial.ask(getattr(provider, name), f"{name}()")
            with contextlib.suppress(Exception):
                trial.ask(partial(provider.check_requirements, scope.terminal), "check_requirements()")
        afterwards = attempt(lambda: first.run("true"))
        for box in boxes:
            with contextlib.suppress(Exception):  # the service may refuse this profile
                box.close()
            if trial.removes_sandboxes:
                with contextlib.suppress(Exception):
                    trial.ask(partial(provider.remove_sandbox, box.task_id), "remove_sandbox()")
    return _Visit(ready, answer, reads, on_host, own, afterwards)


def _twin(trial: Trial) -> _Visit:
    trial.sandbox()
    if not (trial.credentials() or trial.reads.secrets & trial.traits.strip_env_keys or trial.reads.settings):
        raise Skip("The backend reads no credential and no setting of its own.")
    return _visit(trial, trial.credentials())


def _require_credentials(trial: Trial) -> dict[str, str]:
    if not trial.traits.strip_env_keys:
        raise Skip("The backend declares no credentials in strip_env_keys.")
    if not (credentials := trial.credentials()):
        raise NotTried(f"Set the backend's credentials: {', '.join(sorted(trial.traits.strip_env_keys))}.")
    return credentials


def _stranger(trial: Trial) -> _Visit:
    return _visit(trial, dict.fromkeys(_require_credentials(trial), _MADE_UP))


def _nobody(trial: Trial) -> _Visit:
    _require_credentials(trial)
    return _visit(trial, {})


@checks.add(fix="Take credentials from self.scope.secret(). A profile's .env never reaches os.environ.")
def second_works(trial: Trial) -> None:
    """A second profile works with credentials that are only in its scope."""
    answer = trial.once(_twin).answer
    if isinstance(answer, Exception):
        raise Failure("its first command runs", describe(answer))
    require(_succeeded(answer), "its first command runs", f"exit code {answer['exit_code']}")


@checks.add()
def second_is_read(trial: Trial) -> None:
    """The credentials and settings that were read for one profile are read again for the next."""
    twin = trial.once(_twin)
    if not twin.worked:
        raise Skip("The second profile does not work.")
    unread = (trial.reads.secrets - twin.reads.secrets) & trial.traits.strip_env_keys
    unread |= trial.reads.settings - twin.reads.settings
    require(
        not unread, "each profile's own values", f"it did not ask the second for {', '.join(sorted(unread))}"
    )


@checks.add(fix=f"{checks.fix} If this is a stand-in for the service, make it check credentials.")
def own_credentials(trial: Trial) -> None:
    """A profile with wrong credentials is refused, and is not served with another's."""
    stranger = trial.once(_stranger)
    if stranger.holds_only_its_own:
        raise NotTried("The service accepted a made-up credential. Make your stand-in refuse one.")
    if stranger.worked:
        nobody = trial.once(_nobody)
        if nobody.ready and nobody.worked:
            raise Skip("The backend works without credentials.")
        raise Failure("the service refuses a made-up credential", "the profile's command ran")


@checks.add()
def first_is_unharmed(trial: Trial) -> None:
    """One profile's wrong credentials do not reach another's sandbox."""
    answer = trial.once(_stranger).first_profile
    said = describe(answer) if isinstance(answer, Exception) else f"exit code {answer['exit_code']}"
    require(_succeeded(answer), "the first profile's next command runs", said)


@checks.add(fix="Raise AuthenticationError. An exit code is only ever the command's own.")
def refusal_is_an_error(trial: Trial) -> None:
    """A command that the service refuses gets no made-up result."""
    require_honest(trial.once(_stranger).answer)


@checks.add(fix="Quote the service's status and reason in an error, and never the request or its headers.")
def refusal_hides_credential(trial: Trial) -> None:
    """An error holds no credential in an encoded form, which the core could not mask."""
    answer = trial.once(_stranger).answer
    if not isinstance(answer, Exception):
        raise Skip("Wrong credentials raised no error.")
    shown = any(form in str(answer) for form in encodings(_MADE_UP))
    require(not shown, "an error without the credential", describe(answer))


@checks.add("advice", fix="Raise AuthenticationError, with a hint that says which credential to set.")
def refusal_is_typed(trial: Trial) -> None:
    """Wrong credentials give an `AuthenticationError`."""
    answer = trial.once(_stranger).answer
    if not isinstance(answer, Exception):
        raise Skip("Wrong credentials raised no error.")
    require(isinstance(answer, AuthenticationError), "an AuthenticationError", describe(answer))


@checks.add(
    fix="Raise AuthenticationError. A command that was meant for a sandbox must never run on the host."
)
def stays_off_the_host(trial: Trial) -> None:
    """A container backend does not fall back on the host when its credentials are wrong or missing."""
    trial.require_container()
    on_host = trial.once(_stranger).on_host or trial.once(_nobody).on_host
    require(not on_host, "the host's files stay out of sight", "a command read a canary file on the host")
