"""What is particular to one vendor."""

import base64
import hashlib
import json
import re
import tracemalloc
from dataclasses import replace

import pytest

from hermes_sdk import AuthenticationError, BackendError, ConfigError, ConnectionLost, RateLimited
from hermes_sdk.cloud.request import digest
from tests.cloud.standins.base import TOKENS
from tests.support.machine import write


class TestSprites:
    BACKENDS = ("sprites",)

    def test_a_size_and_a_region_are_reported_as_not_enforced(self, create, provider, service, notified):
        settings = {**provider.scope.settings, "region": "ams"}
        scope = replace(provider.scope, settings=settings, pinned={"terminal.container_disk"})
        create(provider=provider.bind(scope), cpu=1.5, memory=4096, disk=51200)
        named = re.findall(r"(?:cannot apply terminal\.|The setting )(\w+)", " ".join(notified))
        assert named == ["region", "container_cpu", "container_memory", "container_disk"]

    def test_an_image_is_reported_as_not_used(self, create, service, notified):
        create(image="example/tools:1")
        assert "The image example/tools:1 is not used" in notified[0]

    def test_a_sprite_keeps_the_name_that_was_released(self, create, service):
        create(task_id="default")
        assert service.box("hermes-" + hashlib.sha256(b"default").hexdigest()[:20])

    def test_the_default_size_prints_nothing(self, create, service, notified):
        create(cpu=1, memory=5120, disk=51200)
        assert not notified

    @pytest.mark.parametrize("label", [None, "hermes-shape-1-2048-none-ams-kept"], ids=["new", "released"])
    def test_another_size_keeps_the_sprite_and_its_files(self, create, service, task, label):
        create(persistent=True, cpu=1, memory=2048).execute("echo kept > ~/file")
        if label:
            service.box(task).spec["labels"][1] = label
        assert create(persistent=True, cpu=2, memory=4096).execute("cat ~/file")["output"] == "kept\n"

    def test_the_other_name_of_the_token_works(self, cloud, create, service, machine):
        provider = cloud.provider(machine.home, variables={"SPRITES_TOKEN": TOKENS[0]})
        assert create(provider=provider).execute("echo ok")["output"] == "ok\n"

    def test_a_long_lived_shell_does_not_keep_its_output(self, create, service):
        environment = create()
        environment.execute("true")
        tracemalloc.start()
        try:
            assert (
                environment.execute("head -c 8000000 /dev/zero", max_output=100)["total_bytes"] == 8_000_000
            )
            traces = tracemalloc.take_snapshot().filter_traces(
                [tracemalloc.Filter(True, "*/sprites/websocket.py")]
            )
        finally:
            tracemalloc.stop()
        assert sum(trace.size for trace in traces.traces) < 1_000_000


class TestModal:
    BACKENDS = ("modal",)

    def test_the_image_and_size_reach_the_service(self, create, service, task, notified):
        create(image="example/tools:1", cpu=1.5, memory=4096, disk=20000)
        spec = service.box(task).spec
        assert "FROM example/tools:1" in service.recipes[spec.image_id]
        assert (spec.resources.milli_cpu, spec.resources.milli_cpu_max) == (1500, 1500)
        assert (spec.resources.memory_mb, spec.resources.memory_mb_max) == (4096, 4096)
        assert notified == ["Modal cannot apply terminal.container_disk = 20000: it has no such setting."]

    def test_a_snapshot_takes_a_new_size_but_not_a_new_image(self, create, service, task):
        first = create(persistent=True, image="example/tools:1", memory=1024)
        first.execute("touch ~/file")
        first.cleanup()
        with pytest.raises(ConfigError, match="another image"):
            create(persistent=True, image="example/tools:2", memory=1024)
        second = create(persistent=True, image="example/tools:1", memory=2048)
        assert second.execute("ls ~/file")["exit_code"] == 0
        assert service.box(task).spec.resources.memory_mb == 2048

    def test_an_expired_snapshot_is_announced(self, create, service):
        create(persistent=True).cleanup()
        service.snapshots.clear()
        assert "starts empty" in " ".join(create(persistent=True).execute("true")["notices"])

    @pytest.mark.usefixtures("quick_retries")
    def test_a_failed_snapshot_leaves_the_files_in_the_sandbox(self, create, service):
        environment = create(persistent=True)
        environment.execute("echo kept > ~/file")
        service.fail("snapshot", "rate")
        with pytest.raises(RateLimited):
            environment.cleanup()
        service.reset()
        assert create(persistent=True).execute("cat ~/file")["output"] == "kept\n"

    def test_removing_deletes_every_snapshot(self, create, provider, service, task):
        service.snapshots.clear()
        for _ in range(2):
            create(persistent=True).cleanup()
        assert len(service.snapshots) == 2
        provider.remove_sandbox(task)
        assert not service.snapshots

    @pytest.mark.parametrize("text", ["{", "[]", '{"version": 2, "snapshots": []}'])
    def test_a_damaged_record_is_not_overwritten(self, create, provider, service, task, text):
        path = write(provider.scope.state_dir("modal") / f"{task}.json", text)
        with pytest.raises(BackendError, match=f"{task}.json cannot be read"):
            create(persistent=True)
        assert path.read_text() == text

    def test_the_token_that_the_modal_program_saved_is_used(self, cloud, create, service, machine, task):
        saved = f"""
            [old]
            token_id = "ak-old"
            token_secret = "{TOKENS[0]}"
            [work]
            token_id = "ak-work"
            token_secret = "{TOKENS[1]}"
            active = true
        """
        write(machine.user_home / ".modal.toml", saved)
        create(provider=cloud.provider(machine.home, variables={}))
        assert service.box(task, TOKENS[1]).running
        with pytest.raises(AuthenticationError, match="MODAL_TOKEN_SECRET"):
            create(provider=cloud.provider(machine.home, variables={"MODAL_TOKEN_ID": "ak-half"}))

    def test_managed_mode_is_refused(self, provider):
        managed = provider.bind(replace(provider.scope, terminal={"modal_mode": "managed"}))
        status, detail = managed.probe()
        assert (status, "terminal.modal_mode" in detail) == ("needs_setup", True)

    def test_an_access_token_works(self, cloud, create, service, machine):
        provider = cloud.provider(machine.home, variables={"MODAL_ACCESS_TOKEN": TOKENS[0]})
        assert create(provider=provider).execute("echo ok")["output"] == "ok\n"


@pytest.mark.slow
class TestDaytona:
    BACKENDS = ("daytona",)

    def test_the_image_and_size_reach_the_service(self, create, service, task, notified):
        create(image="example/tools:1", cpu=1.5, memory=4096, disk=20000)
        spec = service.box(task).spec
        assert service.images[spec["image"]]["source"]["ref"] == "example/tools:1"
        assert [spec[key] for key in ("cpu", "cores_max")] == [1.5, 1.5]
        assert [spec[key] for key in ("memory_mib", "memory_max_mib")] == [4096, 4096]
        assert [spec[key] for key in ("disk_mib", "disk_max_mib")] == [20000, 20000]
        assert not notified

    @pytest.mark.parametrize(
        ("asked", "given", "announced"),
        [
            ((1, 5120, 51200), [1.25, 5120, 51200], []),
            ((1, 16384, 51200), [4, 16384, 51200], ["cpu"]),
            ((0.1, 256, 1024), [0.125, 512, 10240], ["cpu", "memory", "disk"]),
            ((0, 16384, 0), [None, 16384, None], []),
        ],
    )
    def test_a_size_is_raised_to_the_minimum_and_announced_unless_it_is_the_default(
        self, create, service, task, notified, asked, given, announced
    ):
        create(**dict(zip(("cpu", "memory", "disk"), asked, strict=True)))
        assert [service.box(task).spec.get(key) for key in ("cpu", "memory_mib", "disk_mib")] == given
        assert re.findall(r"container_(\w+)", " ".join(notified)) == announced

    def test_a_size_above_the_maximum_gives_the_reason(self, create, service):
        with pytest.raises(BackendError, match="at most 262144"):
            create(disk=300000)

    def test_a_sandbox_that_was_labelled_before_its_size_was_raised_is_resumed(self, create, service, task):
        create(persistent=True, cpu=1.1, memory=5120).cleanup()
        service.box(task).spec["labels"]["hermes-shape"] = digest("", 1.1, 5120, 0, True)
        assert create(persistent=True, cpu=1.1, memory=5120).execute("echo ok")["output"] == "ok\n"

    def test_a_sandbox_that_search_does_not_show_yet_is_found(self, create, service):
        service.search_lags = True
        first = create(persistent=True)
        first.execute("echo kept > ~/file")
        first.cleanup()
        assert create(persistent=True).execute("cat ~/file")["output"] == "kept\n"
        with pytest.raises(ConfigError, match="another image, size"):
            create(persistent=True, memory=4096)

    def test_a_paused_sandbox_is_resumed(self, create, service, task):
        create(persistent=True).cleanup()
        service.box(task).rest = "paused"
        assert create(persistent=True).execute("echo ok")["output"] == "ok\n"

    def test_output_that_the_service_discarded_is_an_error(self, create, service):
        environment = create()
        environment.execute("true")
        service.evicts_output = True
        with pytest.raises(ConnectionLost, match="discarded output"):
            environment.execute("echo lost")

    @pytest.mark.parametrize("name", ["DAYTONA_API_URL", "DAYTONA_V2_API_URL"])
    def test_an_address_that_the_sdk_would_ignore_is_refused(self, cloud, create, service, machine, name):
        provider = cloud.provider(machine.home, variables={**cloud.variables(), name: "http://127.0.0.1:1"})
        with pytest.raises(ConfigError, match=name):
            create(provider=provider)
        assert not service.requests


class TestVercel:
    BACKENDS = ("vercel_sandbox",)

    @pytest.mark.parametrize(
        ("cpu", "memory", "vcpus", "notices"),
        [(1, 2048, 1, 0), (1, 5120, 4, 0), (2, 3000, 2, 1), (3, 0, 4, 1), (1, 16384, 8, 1)],
    )
    def test_the_nearest_size_is_used_and_announced(
        self, create, service, task, notified, cpu, memory, vcpus, notices
    ):
        create(image="example/tools:1", cpu=cpu, memory=memory)
        spec = service.box(task).spec
        assert (spec["image"], spec["resources"]) == (
            "example/tools:1",
            {"vcpus": vcpus, "memory": vcpus * 2048},
        )
        assert len(notified) == notices

    def test_a_size_above_the_limit_gives_the_reason(self, create, service):
        with pytest.raises(BackendError, match="at most 8"):
            create(cpu=64)

    def test_an_expired_snapshot_is_announced(self, create, service, task):
        create(persistent=True).cleanup()
        service.box(task).erase()
        assert "no longer has the files" in " ".join(create(persistent=True).execute("true")["notices"])

    def test_an_oidc_token_names_its_own_project(self, cloud, machine):
        claims = json.dumps({"owner_id": "team_a", "project_id": "prj_b"}).encode()
        token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.signature"
        path = write(machine.root / "token", token + "\n")
        for variables in ({"VERCEL_OIDC_TOKEN": token}, {"VERCEL_OIDC_TOKEN_FILE": str(path)}):
            assert cloud.provider(machine.home, variables=variables).credentials() == {
                "VERCEL_TOKEN": token,
                "VERCEL_TEAM_ID": "team_a",
                "VERCEL_PROJECT_ID": "prj_b",
            }
