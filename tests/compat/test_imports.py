import importlib.util
import json
import sys

import pytest

from tests.support.agent_plugins import agent_plugin
from tests.support.machine import write
from tests.support.plugins import AGENT, BY_REGISTER, enable, install_plugin, provider_source

NAMES = {
    "agent.file_safety": "build_write_denied_paths build_write_denied_prefixes _hermes_home_path "
    "_hermes_root_path",
    "agent.memory_provider": "spawn_context_thread",
    "agent.provider_base": "ProviderBase",
    "agent.secret_scope": "get_secret get_secret_str",
    "agent.terminal_env_registry": "register_provider get_provider list_providers plugin_backend_names "
    "provider_flag plugin_strip_env_keys snapshot_registration restore_registration registry_generation "
    "_reset_for_tests BUILTIN_BACKEND_NAMES",
    "gateway.status": "get_process_start_time",
    "hermes_cli.config": "load_config_readonly get_env_value fast_safe_load get_config_path "
    "load_config save_config",
    "hermes_cli.config_defaults": "DEFAULT_SANDBOX_IMAGE",
    "hermes_cli.plugins": "PluginContext PluginState discover_plugins",
    "hermes_cli.plugins_state": "PluginState",
    "hermes_cli.setup": "prompt prompt_choice",
    "hermes_constants": "get_hermes_home SCRATCH_DIR_MARKER_ENV SCRATCH_TMP_ENV_VARS get_real_home "
    "profile_name_for_home get_scratch_dir",
    "tools.env_passthrough": "get_all_passthrough _is_hermes_provider_credential",
    "tools.credential_files": "get_credential_file_mounts get_cache_directory_mounts "
    "get_skills_directory_mount "
    "iter_cache_files iter_skills_files",
    "tools.environments": "BaseEnvironment file_sync",
    "tools.environments.base": "EnvironmentConnectionError _ThreadedProcessHandle FileFetchError "
    "get_sandbox_dir get_activity_callback",
    "tools.environments.base_output": "ProcessHandle _ThreadedProcessHandle _popen_bash _pipe_stdin",
    "tools.environments.file_sync": "FileSyncManager iter_sync_files quoted_rm_command quoted_mkdir_command "
    "unique_parent_dirs _credential_host_paths",
    "tools.environments.local": "LocalEnvironment _find_bash _make_run_env _pipe_stdin _prepend_shell_init "
    "_resolve_local_initial_cwd _resolve_shell_init_files",
    "tools.environments.path_utils": "sanitize_task_id_for_path",
    "tools.environments.remote_common": "bash_argv run_capture resolve_passthrough_env",
    "tools.terminal_scope": "terminal_env TerminalPolicyUnavailable",
}


def test_every_name_that_published_plugins_import_exists_for_them_alone(machine, catalog):
    imports = "\n".join(f"from {module} import {', '.join(names.split())}" for module, names in NAMES.items())
    agent_plugin(machine, register=imports)
    plugin = catalog().plugin("box")
    assert (plugin.error, plugin.unhosted) == (None, ())
    assert not {"agent", "gateway", "hermes_cli", "hermes_constants", "tools"} & sys.modules.keys()
    assert importlib.util.find_spec("hermes_constants") is None


@pytest.mark.parametrize(
    ("statement", "module"),
    [
        ("from tools import terminal_tool", "tools.terminal_tool"),
        ("from tools.terminal_tool import _resolve_config_cwd", "tools.terminal_tool"),
        ("import tools.environments.docker", "tools.environments.docker"),
        ("from agent.deadline import run_bounded_sync", "agent.deadline"),
        ("import importlib; importlib.import_module('agent.tool_executor')", "agent.tool_executor"),
    ],
)
def test_a_private_module_is_an_import_error_that_names_it(machine, catalog, statement, module):
    agent_plugin(machine, register=statement)
    plugin = catalog().plugin("box")
    assert f"ModuleNotFoundError: {module} is" in plugin.error and plugin.unhosted == (f"import of {module}",)


def test_an_import_that_will_fail_later_is_reported_before_it_runs(machine, catalog):
    agent_plugin(machine, provider="def later(self):\n    from tools import terminal_tool")
    plugin = catalog().plugin("box")
    assert (plugin.status, plugin.unhosted) == ("enabled", ("import of tools.terminal_tool",))


def test_doctor_names_each_missing_member_and_method_and_none_that_exists(machine):
    later = """
        import hermes_constants as constants
        from agent import file_safety
        from tools.environments.base import (
            BaseEnvironment,
            not_first,
        )

        class Later(BaseEnvironment):
            def __init__(self):
                self.callback = print

            def cleanup(self):
                self.stop_all_processes(), self.callback(), self.own(), self.newer(), super().own()

            def own(self):
                return file_safety.no_such, file_safety._hermes_home_path().name, constants.NEW.lower()
    """
    agent_plugin(machine, files={"later.py": later, "broken.py": "def ("})
    [row] = [row for row in json.loads(machine.hermes("doctor", "--json").stdout) if "Only" in row["detail"]]
    assert row["detail"].partition(": ")[2].split("; ") == [
        "import of agent.file_safety.no_such",
        "import of hermes_constants.NEW",
        "import of tools.environments.base.not_first",
        "method BaseEnvironment.newer",
        "method BaseEnvironment.own",
    ]


def test_every_form_of_import_reaches_the_same_module(machine, catalog):
    register = """
        import importlib, importlib.util, tools.environments.base, tools.environments.base as base
        assert tools.environments.base is base is importlib.import_module("tools.environments.base")
        assert importlib.util.find_spec("tools.environments.local")
        assert not importlib.util.find_spec("agent.x")
        from . import tools as own
        assert own.MINE
        import sys; sys.path.append(os.path.dirname(__file__))
        import sibling_by_bare_name
    """
    files = {"tools.py": "MINE = True", "sibling_by_bare_name.py": "import hermes_constants"}
    agent_plugin(machine, register=register, files=files)
    assert catalog().plugin("box").error is None


def test_a_users_own_tools_package_is_unaffected(machine, catalog):
    write(machine.site / "tools" / "__init__.py", "OWNER = 'user'")
    write(machine.site / "vendor_library.py", "from tools import OWNER")
    agent_plugin(machine, register="import tools.environments, vendor_library")
    assert catalog().plugin("box").error is None
    assert sys.modules["vendor_library"].OWNER == importlib.import_module("tools").OWNER == "user"


def test_the_submodules_of_an_installed_plugin_see_the_names(machine, catalog):
    source = "import boxmod.inner\n" + provider_source("box", registration=BY_REGISTER)
    files = {"inner.py": "import agent.secret_scope"}
    install_plugin(
        machine, "box", source, group=AGENT, module="boxmod", target="boxmod:register", files=files
    )
    enable(machine.home, "box")
    assert catalog().provider("box").name == "box"


def test_a_plugin_may_use_the_registry_directly(machine, catalog):
    register = """
        from agent import terminal_env_registry as registry
        second = type("Second", (Provider,), {"name": " Crate "})()
        registry.register_provider(second)
        assert registry.plugin_backend_names() == ["box", "crate"]
        assert registry.get_provider("CRATE") is second
        assert registry.provider_flag("nosuch", "is_remote", 7) == 7
        assert registry.plugin_strip_env_keys() == {"BOX_TOKEN"}
        assert registry.restore_registration("box", registry.snapshot_registration("box"), None)
    """
    agent_plugin(machine, register=register)
    plugin = catalog().plugin("box")
    assert (plugin.error, plugin.backends) == (None, ("crate",))
