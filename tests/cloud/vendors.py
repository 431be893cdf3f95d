"""Each backend, and how to point it at its stand-in or at the real service."""

import os
import pkgutil
from dataclasses import dataclass, field

import yaml

from hermes_core.backends import BUILTINS
from hermes_sdk import ProviderScope
from tests.cloud.standins.base import TOKENS, StandIn

LIVE = frozenset(filter(None, os.environ.get("HERMES_TEST_LIVE", "").split(",")))


@dataclass(frozen=True)
class Vendor:
    backend: str
    sdk: str
    stand_in: str
    token_variable: str
    other_variables: dict = field(default_factory=dict)
    url_variable: str = ""

    def provider(self):
        builtin = BUILTINS.get(self.backend)
        return pkgutil.resolve_name(builtin.target if builtin else "hermes_backend_sprites:SpritesProvider")()


VENDORS = {
    vendor.backend: vendor
    for vendor in (
        Vendor("sprites", "sprites", "sprites:SpritesStandIn", "SPRITE_TOKEN"),
        Vendor(
            "modal",
            "modal",
            "modal:ModalStandIn",
            "MODAL_TOKEN_SECRET",
            {"MODAL_TOKEN_ID": "ak-standin"},
            "MODAL_SERVER_URL",
        ),
        Vendor("daytona", "daytona", "daytona:DaytonaStandIn", "DAYTONA_API_KEY", {}, "DAYTONA_V2_API_URL"),
        Vendor(
            "vercel_sandbox",
            "vercel.sandbox",
            "vercel:VercelStandIn",
            "VERCEL_TOKEN",
            {"VERCEL_TEAM_ID": "team_standin", "VERCEL_PROJECT_ID": "prj_standin"},
        ),
    )
}


@dataclass(frozen=True)
class Cloud:
    """A vendor's backend with something to talk to. Without a stand-in, that is the real service."""

    vendor: Vendor
    stand_in: StandIn | None

    def variables(self, token=TOKENS[0]):
        if not self.stand_in:
            return {
                key: os.environ[key] for key in self.vendor.provider().strip_env_keys if key in os.environ
            }
        return {self.vendor.token_variable: token, **self.vendor.other_variables}

    def provider(self, home, *, variables=None, **scope):
        variables = self.variables() if variables is None else variables
        if self.stand_in:
            scope |= {
                "settings": {"base_url": self.stand_in.url},
                "terminal": {"vercel_base_url": self.stand_in.url},
            }
        return self.vendor.provider().bind(ProviderScope(home=home, secret=variables.get, **scope))

    def configure(self, home, *, token=TOKENS[0], **terminal):
        """Sets a profile up as a user would, with the credentials in its .env."""
        config = {
            "terminal": {"backend": self.vendor.backend, **terminal},
            "plugins": {"enabled": ["sprites"]},
        }
        if self.stand_in:
            config["terminal"]["vercel_base_url"] = self.stand_in.url
            config["plugins"]["entries"] = {"sprites": {"settings": {"base_url": self.stand_in.url}}}
        if self.vendor.backend != "sprites":
            del config["plugins"]
        home.mkdir(parents=True, exist_ok=True)
        (home / "config.yaml").write_text(yaml.safe_dump(config))
        (home / ".env").write_text(
            "".join(f"{key}={value}\n" for key, value in self.variables(token).items())
        )
