"""The Kubernetes example on a real cluster of one node."""

import json
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import yaml

from hermes_core.config import Launch, resolve
from hermes_core.diagnostics import backend_rows
from hermes_sdk import BackendError, BackendUnavailable, QuotaError, SandboxGone
from hermes_sdk.testing import ProviderConformance
from tests.support.engines import scenarios
from tests.support.engines.engines import APP, BUSYBOX, DEBIAN, FAMILY, Kubernetes
from tests.support.engines.registry import NOT_IN_REGISTRY
from tests.support.engines.use import User, marks, running, scope_for, works_throughout
from tests.support.machine import REPO
from tests.support.plugins import install_example

pytestmark = marks(Kubernetes)
SOURCE = REPO / "examples/kubernetes/src"


@pytest.fixture(scope="module")
def kubectl():
    with running(Kubernetes) as engine:
        yield engine


class ClusterUser(User):
    def plugin(self, **settings):
        self.config["plugins"]["entries"]["kubernetes"]["settings"].update(settings)
        self.set()


@pytest.fixture
def user(kubectl, machine, monkeypatch):
    install_example(machine, "kubernetes")
    monkeypatch.syspath_prepend(machine.site)
    user = ClusterUser(machine, monkeypatch, kubectl.settings, kubectl.environ)
    user.config["plugins"] = {"enabled": ["kubernetes"], "entries": {"kubernetes": {"settings": {}}}}
    user.plugin(image=DEBIAN, cpu_request=0.01, memory_request=16)
    yield user
    kubectl("delete", "pods", "--all", "--wait=false")


def pods(kubectl, *options):
    found = json.loads(kubectl("get", "pods", "--output=json", *options))["items"]
    return [pod for pod in found if "deletionTimestamp" not in pod["metadata"]]


@pytest.fixture(scope="class")
def provider(kubectl, tmp_path_factory):
    schema = yaml.safe_load((SOURCE / "hermes_backend_kubernetes/plugin.yaml").read_text())["config_schema"]
    settings = {key: spec["default"] for key, spec in schema.items()} | {"image": DEBIAN}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SOURCE)
        from hermes_backend_kubernetes import KubernetesProvider

        yield KubernetesProvider().bind(scope_for(kubectl, tmp_path_factory.mktemp("kit"), settings))
    for name in [name for name in sys.modules if name.startswith("hermes_backend_kubernetes")]:
        del sys.modules[name]


class TestKubernetes(ProviderConformance):
    level = "full"
    patience = 60


def test_the_pod_has_its_namespace_resources_labels_and_deadline_but_no_token(user, kubectl):
    kubectl("create", "namespace", "agents")
    kubectl("wait", "--for=create", "--namespace=agents", "serviceaccount/default")
    user.plugin(namespace="agents", deadline_seconds=900)
    user.set(container_cpu=0.5, container_memory=64, container_disk=100)
    with user.session() as session:
        assert session.run("test -e /var/run/secrets").exit_code == 1
        assert session.run("grep -E '^(CapBnd|NoNew)' /proc/self/status").output.split()[1::2] == [
            "0" * 14 + "eb",
            "1",
        ]
        [pod] = pods(kubectl, "--namespace=agents", "--selector=app.kubernetes.io/managed-by=hermes-terminal")
    assert pod["spec"]["activeDeadlineSeconds"] == 900
    assert pod["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "10m", "memory": "16Mi", "ephemeral-storage": "0"},
        "limits": {"cpu": "500m", "memory": "64Mi", "ephemeral-storage": "100Mi"},
    }
    assert pods(kubectl, "--namespace=agents") == []


@pytest.mark.parametrize("image", FAMILY)
def test_an_image_starts_where_kubectl_exec_would(user, image):
    user.plugin(image=image)
    with user.session() as session:
        works_throughout(session, FAMILY[image])


def test_a_pod_kept_from_the_release_still_matches_and_keeps_its_start(user, kubectl):
    user.set(container_persistent=True)
    user.plugin(image=APP)
    assert user.run("pwd") == "/app\n"
    [pod] = (found["metadata"] for found in pods(kubectl))
    recipe = json.loads(pod["annotations"]["hermes-terminal/recipe-v1"])
    del recipe["run_as_user"]
    as_released = "hermes-terminal/start-", f"hermes-terminal/recipe-v1={json.dumps(recipe)}"
    kubectl("annotate", "--overwrite", "pod", pod["name"], *as_released)
    assert user.run("pwd") == "/root\n"


def test_the_non_root_mode_passes_restricted_pod_security(user, kubectl):
    kubectl("create", "namespace", "strict")
    kubectl("label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
    kubectl("wait", "--for=create", "--namespace=strict", "serviceaccount/default")
    user.plugin(namespace="strict")
    assert "settings.non_root to true" in user.failure()
    for settings, expected in (
        ({}, "/tmp 1000 /tmp"),
        ({"image": "test.local/dev:1"}, "/home/dev/project 1000 /home/dev"),
        ({"image": "test.local/numeric:1", "run_as_user": 0}, "/srv 4321 /tmp"),
    ):
        user.plugin(non_root=True, **settings)
        with user.session() as session:
            works_throughout(session, expected)
    user.plugin(image=APP)
    with pytest.raises(BackendError) as refused:
        user.run("true")
    assert "run_as_user" in refused.value.hint


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"image": "Not An Image"}, "settings.image"),
        ({"cpu_request": 2}, "terminal.container_cpu"),
        ({"context": "misspelt"}, "KUBECONFIG"),
    ],
    ids=str,
)
def test_the_list_of_backends_agrees_with_doctor_and_run(user, settings, named):
    user.plugin(**settings)
    assert named in user.failure()
    [row] = backend_rows(resolve(Launch.capture()), builtins=False, seconds=120)
    assert (row.status, named in row.detail) == ("needs_setup", True)


def test_doctor_says_that_it_has_not_checked_the_image_and_live_fails(user, machine):
    user.plugin(image=NOT_IN_REGISTRY)
    assert "Not checked: Only a real sandbox can show whether the image" in machine.hermes("doctor").stdout
    live = machine.hermes("doctor", "--live")
    assert (live.returncode, "settings.image" in live.stdout) == (1, True)


def test_a_persistent_pod_is_resumed_only_with_its_own_settings(user, machine):
    user.set(container_persistent=True)
    assert machine.hermes("run", "echo kept > /made").returncode == 0
    assert user.run("cat /made") == "kept\n"
    user.plugin(image=BUSYBOX)
    assert f"image was {DEBIAN} and is now {BUSYBOX}" in user.failure()
    assert list(user.sandboxes().values()) == ["running"]


def test_an_abandoned_pod_ends_at_its_deadline_and_is_replaced_with_a_notice(user, kubectl):
    user.set(container_persistent=True)
    user.plugin(deadline_seconds=15)
    user.run("touch /made")
    [pod] = pods(kubectl)
    kubectl(
        "wait", "--for=jsonpath={.status.phase}=Failed", "--timeout=200s", f"pod/{pod['metadata']['name']}"
    )
    assert list(user.sandboxes().values()) == ["ended"]
    user.plugin(deadline_seconds=900)
    assert user.run("test ! -e /made && echo new") == "new\n"
    assert any("reached its deadline" in text for text in user.told)


def test_a_pod_that_cannot_be_scheduled_says_so(user, kubectl):
    user.set(container_cpu=9000)
    user.plugin(cpu_request=9000, start_timeout_seconds=4)
    with pytest.raises(QuotaError, match=r"cannot be scheduled: .*Insufficient cpu"):
        user.run("true")
    assert pods(kubectl) == []


def test_a_pod_that_cannot_pull_its_image_says_so(user, kubectl):
    user.plugin(image=NOT_IN_REGISTRY)
    with pytest.raises(BackendUnavailable, match=f"The image {NOT_IN_REGISTRY} could not be pulled"):
        user.run("true")
    assert pods(kubectl) == []


def test_an_evicted_pod_says_so_and_is_replaced(user, kubectl):
    def evict(output):
        [name] = [pod["metadata"]["name"] for pod in pods(kubectl)]
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        kubectl("create", f"--raw=/api/v1/namespaces/default/pods/{name}/eviction", "-f", "-", input=eviction)

    with user.session() as session:
        with pytest.raises(SandboxGone, match="evicted"):
            session.run("echo started; sleep 900", on_output=evict)
        assert session.run("echo again").output == "again\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"context": "stopped"}, "The cluster does not answer"),
        ({"context": "expired"}, "The cluster refused the login"),
        ({"context": "misspelt"}, "kubectl has no such context"),
        ({"namespace": "misspelt"}, "The namespace does not exist"),
        ({"context": "guest"}, "Your account lacks a permission"),
    ],
    ids=str,
)
def test_a_cluster_that_cannot_be_used_gives_the_remedy(user, settings, message):
    user.plugin(**settings)
    assert message in user.failure()


def test_no_kubeconfig_is_not_taken_for_a_cluster_on_localhost(user, machine):
    assert "kubectl has no such context" in user.failure(env={"KUBECONFIG": str(machine.root / "none")})


def test_a_sandbox_stays_on_its_cluster_when_the_user_switches_context(user, kubectl, machine, monkeypatch):
    config = shutil.copy(kubectl.variables["KUBECONFIG"], machine.root)
    monkeypatch.setenv("KUBECONFIG", config)
    with user.session() as session:
        session.run("true")
        kubectl("--kubeconfig", config, "config", "use-context", "stopped")
    assert pods(kubectl) == []


def test_twenty_pods_work_at_once(user, kubectl):
    with ExitStack() as stack, ThreadPoolExecutor(20) as pool:
        sessions = [stack.enter_context(user.session()) for _ in range(20)]
        names = set(pool.map(lambda session: session.run("echo $HOSTNAME").output.strip(), sessions))
        assert len(names) == 20
        assert names == {pod["metadata"]["name"] for pod in pods(kubectl)}
        list(pool.map(lambda session: session.close(), sessions))
    assert pods(kubectl) == []


@pytest.mark.parametrize("image", [DEBIAN, BUSYBOX])
def test_nothing_waits_for_the_foreground_command(user, image):
    user.plugin(image=image)
    with user.session() as session:
        scenarios.nothing_waits_for_the_foreground(session)


def test_only_a_setting_that_it_uses_replaces_the_sandbox(user):
    with user.session() as session:
        scenarios.only_a_used_setting_replaces_the_sandbox(session, user.set, container_memory=256)


def test_a_timeout_kills_all_of_another_users_process(user):
    with user.session() as session:
        scenarios.another_users_process_is_killed_whole(session, "nobody")


def test_a_cancel_ends_the_wait_for_a_pod_and_deletes_it(user, kubectl):
    user.set(container_cpu=9000)
    user.plugin(cpu_request=9000)
    with user.session() as session:
        scenarios.a_cancel_ends_the_creation(session, lambda: pods(kubectl))


def test_the_wait_for_an_old_pod_to_go_has_a_limit_and_can_be_cancelled(user, kubectl):
    def set_finalizers(*names):
        kubectl("patch", pod, "--type=merge", "--patch", json.dumps({"metadata": {"finalizers": names}}))

    user.set(container_persistent=True)
    user.run("true")
    [pod] = [f"pod/{found['metadata']['name']}" for found in pods(kubectl)]
    set_finalizers("test.local/hold")
    try:
        kubectl("delete", pod, "--wait=false")
        with ThreadPoolExecutor(1) as pool, user.session() as session:
            threading.Timer(5, session.cancel).start()
            assert session.run("true").cancelled
            pool.submit(session.close).result(30)
        user.plugin(start_timeout_seconds=1)
        with pytest.raises(BackendError, match="is still being deleted"):
            user.run("true")
    finally:
        set_finalizers()
