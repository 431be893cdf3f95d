# Written by tests/release/record.py from hermes-terminal 0.1.0. Do not edit it.
python:
  hermes_sdk:
    exports: [AuthenticationError, BackendError, BackendUnavailable, CommandEvent, CommandRefused, CommandRequest,
      ConfigError, ConnectionLost, Environment, FileError, HermesError, InputError, OneShotEnvironment, PluginError,
      ProviderScope, QuotaError, RateLimited, Review, SandboxGone, SandboxInfo, ShellEnvironment, Stream, StreamEnvironment,
      TerminalEnvironmentProvider, Traits, hookimpl]
  hermes_sdk.AuthenticationError:
    is: [hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.BackendError:
    is: [hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.BackendUnavailable:
    is: [hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.CommandEvent:
    made by: (request, verdict, reasons=, exit_code=, duration=, timed_out=, cancelled=, background=, error=)
    has: [background, cancelled, duration, error, exit_code, reasons, request, timed_out, verdict]
  hermes_sdk.CommandRefused:
    is: [hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.CommandRequest:
    made by: (command, backend, traits, session_id, profile, cwd)
    has: [backend, command, cwd, profile, session_id, traits]
  hermes_sdk.ConfigError:
    is: [hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.ConnectionLost:
    is: [hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, may_have_run=, hint=)
    has: [may_have_run]
  hermes_sdk.Environment:
    calls:
    - cleanup()
    - execute(command, timeout=)
  hermes_sdk.FileError:
    is: [hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.HermesError:
    is: [builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
    has: [hint, message]
  hermes_sdk.InputError:
    is: [hermes_sdk.HermesError, builtins.ValueError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.OneShotEnvironment:
    is: [hermes_sdk.ShellEnvironment]
    made by: (*, cwd=, timeout=, env=, scope=)
    has: [max_command_bytes]
    calls:
    - run(command, timeout)
  hermes_sdk.PluginError:
    is: [hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.ProviderScope:
    made by: (*, settings=, terminal=, pinned=, environ=, home=, launch_dir=, secret=, notify=)
    has: [environ, home, launch_dir, notify, pinned, secret, settings, terminal]
    calls:
    - state_dir(backend)
  hermes_sdk.QuotaError:
    is: [hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.RateLimited:
    is: [hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  hermes_sdk.Review:
    made by: (decision, reason)
    has: [decision, reason]
  hermes_sdk.SandboxGone:
    is: [hermes_sdk.ConnectionLost, hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.Exception, builtins.BaseException]
    made by: (message, *, may_have_run=, hint=)
  hermes_sdk.SandboxInfo:
    made by: (task_id, state=, detail=)
    has: [detail, state, task_id]
  hermes_sdk.ShellEnvironment:
    made by: (*, cwd=, timeout=, env=, scope=)
    has: [can_disconnect, cwd, cwd_is_required, given_names, process_tag, scope, takes_stdin, timeout]
    calls:
    - cleanup()
    - disconnect()
    - execute(command, timeout=, *, cwd=, stdin_data=, env=, on_output=, cancel=, max_output=, internal=, **kwargs)
    - has_background_processes()
    - inject(variables)
    - notice(text)
    - restore(state)
    - state()
    - teardown()
  hermes_sdk.Stream:
    calls:
    - close()
    - read()
    - write(data)
  hermes_sdk.StreamEnvironment:
    is: [hermes_sdk.ShellEnvironment]
    made by: (*, prefix=, cwd=, timeout=, env=, scope=)
    has: [on_host, prefix, text_only]
    calls:
    - diagnose(stderr)
    - spawn(argv, *, env=)
    - start(argv)
  hermes_sdk.TerminalEnvironmentProvider:
    made by: ()
    has: [cache_path_base, default_cwd, description, display_name, env_description, is_container, is_remote, name,
      probe_at_prompt_build, scope, session_isolated_when_nonpersistent, skip_container_guards, strip_env_keys,
      supports_streams]
    calls:
    - bind(scope)
    - check_requirements(config)
    - create_environment(*, cwd, timeout, task_id=, image=, container_config=, **kwargs)
    - doctor_checks()
    - get_setup_schema()
    - is_available()
    - list_sandboxes()
    - post_setup()
    - probe()
    - remove_sandbox(task_id)
    - setup_instructions()
  hermes_sdk.Traits:
    made by: (*, is_remote=, is_container=, skip_container_guards=, cache_path_base=, strip_env_keys=, session_isolated_when_nonpersistent=, problems=, guards_skipped_by_default=)
    has: [cache_path_base, guards_skipped_by_default, is_container, is_remote, problems, session_isolated_when_nonpersistent,
      skip_container_guards, strip_env_keys]
    calls:
    - as_dict()
    - of(provider)
  hermes_core:
    calls:
    - open_session(backend=, profile=, session_id=, cwd=, overlay=, approve=, *, notify=, launch=)
    exports: [Approval, ApprovalRequest, AuthenticationError, BackendError, BackendUnavailable, CommandEvent, CommandRefused,
      CommandRequest, ConfigError, ConnectionLost, Environment, FileError, HermesError, InputError, OneShotEnvironment,
      PluginError, ProviderScope, QuotaError, RateLimited, Result, Review, SandboxGone, SandboxInfo, Session, ShellEnvironment,
      Stream, StreamEnvironment, TerminalEnvironmentProvider, Traits, hookimpl, open_session]
  hermes_core.Approval:
    has: [SESSION]
  hermes_core.ApprovalRequest:
    made by: (command, backend, reasons, cwd)
    has: [backend, command, cwd, reasons]
  hermes_core.AuthenticationError: hermes_sdk.AuthenticationError
  hermes_core.BackendError: hermes_sdk.BackendError
  hermes_core.BackendUnavailable: hermes_sdk.BackendUnavailable
  hermes_core.CommandEvent: hermes_sdk.CommandEvent
  hermes_core.CommandRefused: hermes_sdk.CommandRefused
  hermes_core.CommandRequest: hermes_sdk.CommandRequest
  hermes_core.ConfigError: hermes_sdk.ConfigError
  hermes_core.ConnectionLost: hermes_sdk.ConnectionLost
  hermes_core.Environment: hermes_sdk.Environment
  hermes_core.FileError: hermes_sdk.FileError
  hermes_core.HermesError: hermes_sdk.HermesError
  hermes_core.InputError: hermes_sdk.InputError
  hermes_core.OneShotEnvironment: hermes_sdk.OneShotEnvironment
  hermes_core.PluginError: hermes_sdk.PluginError
  hermes_core.ProviderScope: hermes_sdk.ProviderScope
  hermes_core.QuotaError: hermes_sdk.QuotaError
  hermes_core.RateLimited: hermes_sdk.RateLimited
  hermes_core.Result:
    made by: (output, exit_code, timed_out, cancelled, truncated, total_bytes, cwd, notices, backend, duration)
    has: [backend, cancelled, cwd, duration, exit_code, notices, output, timed_out, total_bytes, truncated]
    calls:
    - as_dict()
  hermes_core.Review: hermes_sdk.Review
  hermes_core.SandboxGone: hermes_sdk.SandboxGone
  hermes_core.SandboxInfo: hermes_sdk.SandboxInfo
  hermes_core.Session:
    made by: (scope, session_id, cwd, approve, notify)
    has: [backend, busy, closed, cwd, id, jobs, scope, traits]
    calls:
    - __enter__()
    - __exit__(*exception)
    - async arun(command, *args, **kwargs)
    - cache_path(host_path)
    - cancel()
    - close()
    - download(path, host_path, progress=)
    - explain(command)
    - is_directory(path)
    - mask(text)
    - prompt_hints()
    - read_file(path)
    - reload()
    - run(command, timeout=, cwd=, stdin=, env=, on_output=, *, on_bytes=, approve=, cancel=, max_output=)
    - upload(host_path, path, progress=)
    - write_file(path, data)
  hermes_core.ShellEnvironment: hermes_sdk.ShellEnvironment
  hermes_core.Stream: hermes_sdk.Stream
  hermes_core.StreamEnvironment: hermes_sdk.StreamEnvironment
  hermes_core.TerminalEnvironmentProvider: hermes_sdk.TerminalEnvironmentProvider
  hermes_core.Traits: hermes_sdk.Traits
  hermes_sdk.agent:
    calls:
    - register(ctx)
    exports: [register]
  hermes_sdk.files:
    exports: [Files, Progress]
  hermes_sdk.files.Files:
    made by: (environment)
    has: [environment]
    calls:
    - download(path, host_path, progress=)
    - is_directory(path)
    - read(path)
    - upload(host_path, path, progress=)
    - write(path, data)
  hermes_sdk.host:
    calls:
    - remove_tree(path)
    - run_client(argv, scope, *, timeout, input=)
    - start_client(argv, scope, *, env=, **options)
  hermes_sdk.jobs:
    has: [JobInfo, Jobs]
  hermes_sdk.jobs.JobInfo:
    made by: (id, command, running=, exit_code=, output_bytes=, killed=)
    has: [command, exit_code, id, killed, output_bytes, running]
  hermes_sdk.jobs.Jobs:
    made by: (environment)
    calls:
    - close()
    - kill(id)
    - list()
    - poll(id)
    - read(id, offset=, limit=)
    - start(command, *, cwd=, env=)
    - wait(id, timeout=)
  hermes_sdk.sync:
    exports: [DirectorySync]
  hermes_sdk.sync.DirectorySync:
    made by: (target, host_dir, sandbox_dir)
    calls:
    - sync()
  hermes_sdk.testing:
    exports: [ProviderConformance]
  hermes_sdk.testing.ProviderConformance:
    made by: ()
    has: [create_arguments, expected_failures, level, patience]
  hermes_core.config:
    has: [Launch]
  hermes_core.config.Launch:
    made by: (*, environ, cwd, profile=, overlay=, backend=)
    has: [backend, cwd, environ, overlay, profile]
    calls:
    - capture(*, profile=, overlay=, backend=)
  agent.memory_provider:
    calls:
    - spawn_context_thread(target, *, name, daemon=, args=, kwargs=)
  agent.provider_base:
    has: [ProviderBase]
  agent.provider_base.ProviderBase:
    is: [hermes_sdk.TerminalEnvironmentProvider]
    made by: ()
  agent.secret_scope:
    calls:
    - get_secret(name, default=)
    - get_secret_str(name, default=)
  agent.terminal_env_provider:
    has: [TerminalEnvironmentProvider]
  agent.terminal_env_provider.TerminalEnvironmentProvider: agent.provider_base.ProviderBase
  agent.terminal_env_registry:
    has: [BUILTIN_BACKEND_NAMES]
    calls:
    - _reset_for_tests()
    - get_provider(name, *, scope=)
    - list_providers(*, scope=)
    - plugin_backend_names()
    - plugin_strip_env_keys()
    - provider_flag(name, attr, default=)
    - register_provider(provider, *, scope=)
    - registry_generation(*, scope=)
    - restore_registration(name, current, previous, *, scope=)
    - snapshot_registration(name, *, scope=)
  gateway.status:
    calls:
    - get_process_start_time(pid)
  hermes_constants:
    has: [SCRATCH_DIR_MARKER_ENV, SCRATCH_TMP_ENV_VARS]
    calls:
    - display_hermes_home()
    - get_default_hermes_root()
    - get_hermes_home()
    - get_real_home(env=)
    - profile_name_for_home(path)
  hermes_cli.config:
    calls:
    - cfg_get(config, *keys, default=)
    - fast_safe_load(stream)
    - get_config_path()
    - get_env_path()
    - get_env_value(key)
    - load_config()
    - load_config_readonly()
    - save_config(config)
    - save_env_value(key, value)
  hermes_cli.config_defaults:
    has: [DEFAULT_SANDBOX_IMAGE]
  hermes_cli.plugins:
    has: [PluginContext, PluginState]
    calls:
    - discover_plugins(force=)
  hermes_cli.plugins.PluginContext:
    has: [hosts_hermes_sdk, manifest, plugin_id, profile_name, state]
    calls:
    - get_config(key, default=)
    - has_capability(capability)
    - has_plugin(plugin_id)
    - on_unload(callback)
    - register_native_plugin(plugin)
    - register_terminal_environment_provider(provider)
    - set_config(key, value)
  hermes_cli.plugins.PluginState:
    calls:
    - get(key, default=)
    - set(key, value)
  hermes_cli.plugins_state:
    has: [PluginState]
  hermes_cli.plugins_state.PluginState: hermes_cli.plugins.PluginState
  hermes_cli.setup:
    calls:
    - prompt(question, default=, password=)
    - prompt_choice(question, choices, default=, description=)
  tools.environments.base:
    has: [BACKSTOP_SECONDS, BOUNDED_BYTES, BaseEnvironment, EnvironmentConnectionError, FileFetchError, _ThreadedProcessHandle]
    calls:
    - _pipe_stdin(proc, data)
    - _popen_bash(argv, stdin_data=, **popen_kwargs)
    - get_sandbox_dir()
  tools.environments.base.BaseEnvironment:
    made by: (cwd, timeout, env=, persist_env=)
    has: [_cwd_file, _cwd_marker, _persist_env, _prefer_nonlogin, _profile_scoped_passthrough, _recreated, _session_id,
      _snapshot_path, _snapshot_ready, _snapshot_timeout, _stdin_mode, _sudo_nopasswd_probe_supported, cwd, env,
      is_local, timeout]
    calls:
    - _before_execute()
    - _embed_stdin_heredoc(command, stdin_data)
    - _extract_cwd_from_output(result)
    - _force_kill_process(proc)
    - _kill_process(proc)
    - _mark_recreated()
    - _prepare_command(command)
    - _quote_cwd_for_cd(path)
    - _quote_shell_path(path)
    - _redirect_stdin_from_file(command, path)
    - _run_bash(cmd_string, *, login=, timeout=, stdin_data=)
    - _staged_stdin_path()
    - _update_cwd(result)
    - _wait_for_process(proc, timeout=, *, bounded_capture=, **kwargs)
    - _wrap_command(command, cwd)
    - cleanup()
    - execute(command, cwd=, *, timeout=, stdin_data=, rewrite_compound_background=, bounded_capture=, **kwargs)
    - fetch_file(remote_path, local_dest, *, max_bytes)
    - fetch_realpath(remote_path)
    - get_temp_dir()
    - init_session()
  tools.environments.base.EnvironmentConnectionError:
    is: [hermes_sdk.BackendUnavailable, hermes_sdk.BackendError, hermes_sdk.HermesError, builtins.RuntimeError,
      builtins.Exception, builtins.BaseException]
    made by: (reason, *, retry_hint=)
    has: [reason, retry_hint]
  tools.environments.base.FileFetchError:
    is: [hermes_sdk.FileError, hermes_sdk.HermesError, builtins.RuntimeError, builtins.Exception, builtins.BaseException]
    made by: (message, *, hint=)
  tools.environments.base._ThreadedProcessHandle:
    made by: (exec_fn, cancel_fn=)
    calls:
    - kill()
    - poll()
    - wait(timeout=)
  tools.environments.base_output:
    has: [ProcessHandle, _ThreadedProcessHandle]
    calls:
    - _pipe_stdin(proc, data)
    - _popen_bash(argv, stdin_data=, **popen_kwargs)
    - to_bytes(data)
  tools.environments.base_output.ProcessHandle:
    has: [returncode, stdout]
    calls:
    - kill()
    - poll()
    - wait(timeout=)
  tools.environments.base_output._ThreadedProcessHandle: tools.environments.base._ThreadedProcessHandle
  tools.environments.file_sync:
    has: [FileSyncManager, Pair]
    calls:
    - _credential_host_paths()
    - iter_sync_files(container_base=)
    - quoted_mkdir_command(dirs)
    - quoted_rm_command(remote_paths)
    - unique_parent_dirs(files)
  tools.environments.file_sync.FileSyncManager:
    made by: (get_files_fn, upload_fn, delete_fn, sync_interval=, bulk_upload_fn=, bulk_download_fn=)
    calls:
    - sync(*, force=)
    - sync_back(hermes_home=)
  tools.environments.local:
    has: [LocalEnvironment]
    calls:
    - _find_bash()
    - _make_run_env(env)
    - _pipe_stdin(proc, data)
    - _prepend_shell_init(cmd_string, files)
    - _resolve_local_initial_cwd(cwd)
    - _resolve_shell_init_files()
  tools.environments.local.LocalEnvironment:
    is: [tools.environments.base.BaseEnvironment]
    made by: (cwd=, timeout=, env=, persistent=)
    has: [uses_host_filesystem]
  tools.environments.path_utils:
    calls:
    - sanitize_task_id_for_path(task_id)
  tools.environments.remote_common:
    calls:
    - bash_argv(cmd, login=)
    - run_capture(argv, *, timeout, check=, env=)
  tools.environments:
    has: [BaseEnvironment]
  tools.environments.BaseEnvironment: tools.environments.base.BaseEnvironment
  tools.credential_files:
    has: [DEFAULT_BASE, Mount]
    calls:
    - get_cache_directory_mounts(container_base=)
    - get_credential_file_mounts()
    - get_skills_directory_mount(container_base=)
    - iter_cache_files(container_base=)
    - iter_skills_files(container_base=)
  tools.terminal_scope:
    has: [TerminalPolicyUnavailable]
    calls:
    - terminal_env(name, default=)
  tools.terminal_scope.TerminalPolicyUnavailable:
    is: [builtins.RuntimeError, builtins.Exception, builtins.BaseException]
    made by: (*args)
  environment.state():
    has: [cwd, exports, must_enter, script, status]
  session.explain():
    has: [decision, reasons]
  session.jobs:
    calls:
    - kill(id)
    - list()
    - poll(id)
    - read(id, offset=, limit=)
    - start(command, *, cwd=, env=, approve=)
    - wait(id, timeout=)
  session.jobs.read():
    is: [builtins.tuple]
    has: [next_offset, text]
  session.jobs.start():
    has: [command, exit_code, id, killed, output_bytes, running]
  session.scope:
    has: [dotenv_names, home, launch, layers, managed, pinned, pins, problems, profile, profile_env, project_variables,
      root, tree, variables, warnings]
    calls:
    - allows(backend)
    - get(key, default=)
    - leaf(key)
    - plugin_settings(plugin_name, schema)
    - reload()
    - require_allowed(backend)
    - require_runnable()
    - require_valid()
    - secret_values(declared=)
    - variable(name, *, from_project=)
    - with_schemas(schemas)
commands:
  hermes: [--profile VALUE, --set VALUE, --set VALUE.repeated, --version]
  hermes-terminal: []
  hermes run: [argument 1!, argument 1.repeated, --backend VALUE, --session VALUE, --cwd VALUE, --timeout VALUE,
    --stdin, --yes, --json]
  hermes explain: [argument 1!, argument 1.repeated, --backend VALUE, --json]
  hermes shell: [--backend VALUE, --session VALUE, --cwd VALUE]
  hermes cp: [argument 1!, argument 2!, --backend VALUE, --session VALUE]
  hermes config: [no subcommand]
  hermes config show: []
  hermes config get: [argument 1!, --json, --raw]
  hermes config set: [argument 1!, argument 2]
  hermes config unset: [argument 1!]
  hermes config explain: [argument 1!]
  hermes config check: []
  hermes config path: []
  hermes plugins: []
  hermes plugins list: [--json]
  hermes plugins show: [argument 1!, --json]
  hermes plugins enable: [argument 1!]
  hermes plugins disable: [argument 1!]
  hermes plugins install: [argument 1!, --force]
  hermes plugins remove: [argument 1!]
  hermes plugins new: [argument 1!, --output-dir VALUE, --transport VALUE, --transport VALUE=stream, --transport VALUE=oneshot,
    --description VALUE, --author VALUE, --no-input]
  hermes plugins test: [argument 1, --level VALUE, --only VALUE, --only VALUE.repeated, --expect-failure VALUE,
    --expect-failure VALUE.repeated, --patience VALUE, --junit VALUE, --json, --list]
  hermes plugins bundle: [argument 1!, --to VALUE!]
  hermes backends: [--json]
  hermes sandboxes: []
  hermes sandboxes list: [--json]
  hermes sandboxes remove: [argument 1!, --backend VALUE]
  hermes sandboxes prune: []
  hermes setup: [--backend VALUE, --option VALUE, --option VALUE.repeated, --test, --no-test, --no-input]
  hermes status: []
  hermes doctor: [--json, --live]
  hermes serve: [--host VALUE, --port VALUE, --isolated, --allow-host VALUE, --allow-host VALUE.repeated, --max-sessions VALUE,
    --max-body-bytes VALUE]
  hermes mcp: [--cwd VALUE, --max-output-bytes VALUE]
routes:
  GET /: []
  GET /openapi.json: []
  POST /api/sessions: [body, body.profile, body.backend, body.cwd, body.name, '201', 201.id, 201.profile, 201.backend,
    201.cwd, 201.busy, 201.warnings]
  GET /api/sessions: [query profile, '200', 200.id, 200.profile, 200.backend, 200.cwd, 200.busy, 200.warnings]
  GET /api/sessions/{}: ['200', 200.id, 200.profile, 200.backend, 200.cwd, 200.busy, 200.warnings]
  DELETE /api/sessions/{}: ['204']
  GET /api/sessions/{}/hints: ['200', 200.text]
  POST /api/reload.env: [body, body.profile, '200', 200.reloaded, 200.reloaded.id, 200.reloaded.profile, 200.reloaded.backend,
    200.reloaded.cwd, 200.reloaded.busy, 200.reloaded.warnings, 200.failed, 200.failed.error, 200.failed.detail,
    200.failed.hint, 200.failed.may_have_run]
  POST /api/sessions/{}/run: [body!, body.command!, body.cwd, body.env, body.wait_for_approval, body.timeout, body.stdin,
    '200', 200.output, 200.exit_code, 200.timed_out, 200.cancelled, 200.truncated, 200.total_bytes, 200.cwd, 200.notices,
    200.backend, 200.duration]
  POST /api/sessions/{}/stream: [body!, body.command!, body.cwd, body.env, body.wait_for_approval, body.timeout,
    body.stdin, '200']
  POST /api/sessions/{}/cancel: ['200']
  GET /api/approvals: [query profile, '200', 200.id, 200.session, 200.profile, 200.backend, 200.cwd, 200.command,
    200.reasons]
  POST /api/approvals/{}: [body!, body.decision!, body.decision=once, body.decision=session, body.decision=deny,
    '204']
  GET /api/sessions/{}/files: [query path!, '200']
  PUT /api/sessions/{}/files: [query path!, body, '204']
  POST /api/sessions/{}/jobs: [body!, body.command!, body.cwd, body.env, body.wait_for_approval, '201', 201.id,
    201.command, 201.running, 201.exit_code, 201.output_bytes, 201.killed]
  GET /api/sessions/{}/jobs: ['200', 200.id, 200.command, 200.running, 200.exit_code, 200.output_bytes, 200.killed]
  GET /api/sessions/{}/jobs/{}: [query wait, '200', 200.id, 200.command, 200.running, 200.exit_code, 200.output_bytes,
    200.killed]
  DELETE /api/sessions/{}/jobs/{}: ['200', 200.id, 200.command, 200.running, 200.exit_code, 200.output_bytes, 200.killed]
  GET /api/sessions/{}/jobs/{}/output: [query offset, query limit, '200', 200.text, 200.next_offset]
  GET /api/profiles: ['200', 200.launch, 200.profiles]
  GET /api/tools/terminal/backends: [query profile, '200', 200.active, 200.pinned, 200.source, 200.backends, 200.backends.name,
    200.backends.label, 200.backends.description, 200.backends.active, 200.backends.status, 200.backends.detail,
    200.backends.traits, 200.backends.setup_instructions, 200.backends.source, 200.backends.allowed]
  PUT /api/tools/terminal/backend: [body!, body.profile, body.backend!, '200', 200.ok, 200.backend]
  GET /api/settings: [query profile, '200', 200.key, 200.value, 200.origin, 200.pinned]
  GET /api/doctor: [query profile, '200', 200.level, 200.label, 200.detail, 200.remedy]
  any error: [body.error, body.detail, body.hint, body.may_have_run]
tools:
  terminal: [in, in.command!, in.timeout, in.cwd, in.stdin, out.output, out.exit_code, out.timed_out, out.cancelled,
    out.truncated, out.total_bytes, out.cwd, out.notices, out.backend, out.duration]
  job_start: [in, in.command!, in.cwd, out.id, out.command, out.running, out.exit_code, out.output_bytes, out.killed]
  job_output: [in, in.id!, in.offset, in.wait, out.output, out.next_offset, out.more_output, out.running, out.exit_code]
  job_list: [in, out.jobs, out.jobs.id, out.jobs.command, out.jobs.running, out.jobs.exit_code, out.jobs.output_bytes,
    out.jobs.killed]
  job_kill: [in, in.id!, out.id, out.command, out.running, out.exit_code, out.output_bytes, out.killed]
  read_file: [in, in.path!, in.offset, out.content, out.encoding, out.encoding=utf-8, out.encoding=base64, out.total_bytes,
    out.truncated, out.next_offset]
  write_file: [in, in.path!, in.content!, in.encoding, in.encoding=utf-8, in.encoding=base64, out.path, out.total_bytes]
