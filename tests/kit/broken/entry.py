from dataclasses import dataclass, field

from tests.kit.sound import Host, Shell, variant


@dataclass(frozen=True)
class Broken:
    fault: str
    trips: str
    """Check ids, separated by blanks."""
    make: object
    """Returns the provider."""
    hangs: bool = False
    """The check must wait out the kit's patience, which is then set short."""
    given: dict = field(default_factory=dict)
    """What the vendor supplies to the kit, as keywords of `Trial`."""


def executing(execute, base=Shell):
    """A host backend whose commands go through `execute(real, command, timeout, **options)`."""

    def method(self, command, timeout=None, **options):
        return execute(super(environment, self).execute, command, timeout, **options)

    environment = variant(base, execute=method)
    return variant(Host, environment=environment)


def rewriting(change):
    """Changes each command before it runs."""
    return executing(lambda real, command, timeout, **options: real(change(command), timeout, **options))


def distorting(change, base=Shell):
    """Changes each result."""
    return executing(lambda real, *arguments, **options: change(real(*arguments, **options)), base)


def with_output(change):
    return distorting(lambda result: result | {"output": change(result["output"])})


def with_code(change):
    return distorting(
        lambda result: result | dict.fromkeys(("exit_code", "returncode"), change(result["exit_code"]))
    )


def with_option(name, change):
    """Changes one keyword of execute, where it is given."""

    def execute(real, command, timeout, **options):
        if options.get(name) is not None:
            options[name] = change(options[name])
        return real(command, timeout, **options)

    return executing(execute)


def followed_by(chore):
    """Runs a command of its own after each of the user's."""

    def execute(real, command, timeout, **options):
        result = real(command, timeout, **options)
        real(chore)
        return result

    return executing(execute)


def raising(error):
    def member(*arguments, **options):
        raise error

    return member
