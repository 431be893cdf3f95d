"""A stand-in for Modal: the control plane and the command router, as gRPC on one port."""

import asyncio
import base64
import json
import shutil
import uuid

from grpclib import GRPCError, Status
from grpclib.const import Cardinality, Handler
from grpclib.server import Server
from modal_proto import api_pb2 as api
from modal_proto import task_command_router_pb2 as router

from tests.cloud.standins.base import Refusal, StandIn

MAX_SECONDS = 24 * 3600
MAX_ARGV_BYTES = 64 * 1024
STATUS = {
    "invalid": Status.INVALID_ARGUMENT,
    "credentials": Status.UNAUTHENTICATED,
    "missing": Status.NOT_FOUND,
    "conflict": Status.ALREADY_EXISTS,
    "stopped": Status.FAILED_PRECONDITION,
    "rate": Status.RESOURCE_EXHAUSTED,
    "quota": Status.RESOURCE_EXHAUSTED,
    "outage": Status.UNAVAILABLE,
}
SUCCESS = {"status": api.GenericResult.GENERIC_STATUS_SUCCESS}
TERMINATED = {"status": api.GenericResult.GENERIC_STATUS_TERMINATED}


def rpc(operation):
    """Marks a method that is named as the RPC. It returns or yields the fields of the response."""

    def mark(handler):
        handler.operation = operation
        return handler

    return mark


def jwt(token):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": 4_000_000_000, "token": token}).encode())
    return f"e30.{claims.decode()}.signature"


class ModalStandIn(StandIn):
    def __init__(self, directory):
        self.recipes = {}  # image id: the Dockerfile's lines
        self.snapshots = {}  # image id: directory
        self.lifetimes = {}  # image id: the seconds that were asked for, or -1 for ever
        super().__init__(directory)

    def reset(self):
        super().reset()
        self.holds_snapshots = False

    async def listen(self, listener):
        self._server = Server([self])
        await self._server.start(sock=listener)

    async def disconnect_all(self):
        for transport in self._transports:
            transport.abort()
        self._transports.clear()

    async def shut_down(self):
        self._server.close()
        await self.disconnect_all()

    def __mapping__(self):
        self._transports = set()
        mapping = {}
        for module in (api, router):
            for service in module.DESCRIPTOR.services_by_name.values():
                for method in service.methods:
                    if hasattr(self, method.name):
                        request, response = (
                            method.input_type._concrete_class,
                            method.output_type._concrete_class,
                        )
                        kind = (
                            Cardinality.UNARY_STREAM if method.server_streaming else Cardinality.UNARY_UNARY
                        )
                        serve = self._serve(getattr(self, method.name), response, method.server_streaming)
                        mapping[f"/{service.full_name}/{method.name}"] = Handler(
                            serve, kind, request, response
                        )
        return mapping

    def _serve(self, handler, response, streaming):
        async def serve(stream):
            self._transports.add(stream.peer._transport)
            token = stream.metadata.get("x-modal-token-secret") or stream.metadata.get("x-modal-access-token")
            if bearer := stream.metadata.get("authorization"):
                token = json.loads(base64.urlsafe_b64decode(bearer.split(".")[1]))["token"]
            request = await stream.recv_message()
            try:
                with self.operation(handler.operation, token):
                    if streaming:
                        async for fields in handler(request, token):
                            await stream.send_message(response(**fields))
                        return
                    fields = await handler(request, token)
            except Refusal as refusal:
                message = "Rate limit exceeded" if refusal.kind == "rate" else str(refusal)
                raise GRPCError(STATUS[refusal.kind], message) from None
            await stream.send_message(response(**fields or {}))

        return serve

    def box(self, name, *owner):
        """A name belongs to a sandbox only while it runs."""
        for box in self.boxes:
            if box.name == name and box.booted and not box.running:
                box.name = ""
        return super().box(name, *owner)

    def find(self, sandbox_id, token):
        return self.lookup(token, id=sandbox_id[3:])

    def live(self, task_id, token):
        box = self.find(task_id, token)
        if not box.running:
            raise Refusal("stopped", "the sandbox has finished")
        return box

    def entry(self, box):
        return {"sandbox": {"id": f"sb-{box.id}", "name": box.name}}

    # Apps and images

    @rpc("app")
    async def AppGetOrCreate(self, request, token):
        return {"app_id": "ap-standin"}

    @rpc("app")
    async def EnvironmentGetOrCreate(self, request, token):
        metadata = {"name": "main", "settings": {"image_builder_version": "2025.06"}}
        return {"environment_id": "en-standin", "metadata": metadata}

    @rpc("token")
    async def AuthTokenGet(self, request, token):
        return {"token": jwt(token)}

    @rpc("image")
    async def ImageGetOrCreate(self, request, token):
        image_id = f"im-{uuid.uuid4().hex}"
        inherited = [line for base in request.image.base_images for line in self.recipes[base.image_id]]
        self.recipes[image_id] = [*inherited, *request.image.dockerfile_commands]
        failure = {"status": api.GenericResult.GENERIC_STATUS_FAILURE, "exception": "manifest unknown"}
        return {"image_id": image_id, "result": failure if "no-such-image" in str(request) else SUCCESS}

    @rpc("image")
    async def ImageFromId(self, request, token):
        if request.image_id not in self.snapshots:
            raise Refusal("missing", "no such image")
        return {"image_id": request.image_id}

    @rpc("image")
    async def ImageDelete(self, request, token):
        await self.ImageFromId(request, token)
        shutil.rmtree(self.snapshots.pop(request.image_id))

    # Sandboxes

    @rpc("create")
    async def SandboxCreateV2(self, request, token):
        spec = request.definition
        if spec.timeout_secs > MAX_SECONDS:
            raise Refusal("invalid", "the timeout is above 24 hours")
        blocked = spec.network_access.network_access_type == api.NetworkAccess.BLOCKED
        box = self.add_box(spec.name, token, spec, blocked=blocked)
        box.booted = False
        box.labels = {tag.tag_name: tag.tag_value for tag in request.tags}
        if spec.image_id in self.snapshots:
            box.erase()
            await self._copy(self.snapshots[spec.image_id], box.root)
        await box.boot(list(spec.entrypoint_args))
        box.booted = True
        box.deadline = self.now() + spec.timeout_secs
        return {"sandbox_id": f"sb-{box.id}", "task_id": f"ta-{box.id}"}

    @rpc("lookup")
    async def SandboxGetByName(self, request, token):
        if not (box := self.box(request.name, token)):
            raise Refusal("missing", "no such sandbox")
        return {"sandbox": self.entry(box)}

    @rpc("lookup")
    async def SandboxGetFromName(self, request, token):
        raise Refusal("missing", "no such sandbox of the first generation")

    @rpc("list")
    async def SandboxListPage(self, request, token):
        return {"sandboxes": [self.entry(box) for box in self.boxes if box.owner == token and box.running]}

    @rpc("status")
    async def SandboxTagsGetV2(self, request, token):
        labels = self.find(request.sandbox_id, token).labels
        return {"tags": [{"tag_name": name, "tag_value": value} for name, value in labels.items()]}

    @rpc("status")
    async def SandboxWaitV2(self, request, token):
        running = any(f"sb-{box.id}" == request.sandbox_id and box.running for box in self.boxes)
        return {} if running else {"result": TERMINATED}

    @rpc("status")
    async def SandboxGetTaskIdV2(self, request, token):
        box = self.find(request.sandbox_id, token)
        while not box.booted:
            await asyncio.sleep(0.01)
        return {"task_id": f"ta-{box.id}"}

    @rpc("token")
    async def SandboxGetCommandRouterAccess(self, request, token):
        self.live(request.sandbox_id, token)
        return {"url": self.url, "jwt": jwt(token)}

    @rpc("destroy")
    async def SandboxTerminateV2(self, request, token):
        await self.destroy(self.find(request.sandbox_id, token))

    @rpc("snapshot")
    async def TaskSnapshotFilesystem(self, request, token):
        while self.holds_snapshots:  # The service may take minutes.
            await asyncio.sleep(0.05)
        image_id = f"im-{uuid.uuid4().hex}"
        await self._copy(self.live(request.task_id, token).root, self.directory / image_id)
        self.snapshots[image_id] = self.directory / image_id
        self.lifetimes[image_id] = request.ttl_seconds
        return {"image_id": image_id}

    async def _copy(self, source, target):
        await (await asyncio.create_subprocess_exec("cp", "-a", source, target)).wait()

    # Processes

    def process(self, request, token):
        return self.live(request.task_id, token).processes[request.exec_id]

    @rpc("exec")
    async def TaskExecStart(self, request, token):
        box = self.live(request.task_id, token)
        if sum(map(len, request.command_args)) > MAX_ARGV_BYTES:
            raise Refusal("invalid", "the arguments are too long")
        if request.exec_id not in box.processes:
            box.processes[request.exec_id] = await box.spawn(request.command_args)

    @rpc("stdin")
    async def TaskExecStdinWrite(self, request, token):
        process = self.process(request, token)
        await process.write(request.data, request.offset)
        if request.eof:
            process.close_stdin()

    @rpc("output")
    async def TaskExecStdioRead(self, request, token):
        is_stdout = request.file_descriptor == router.TASK_EXEC_STDIO_FILE_DESCRIPTOR_STDOUT
        skip = request.offset
        async for _, channel, data in self.process(request, token).follow():
            if (channel == "stdout") == is_stdout:
                if fresh := data[skip:]:
                    yield {"data": fresh}
                skip = max(0, skip - len(data))

    @rpc("wait")
    async def TaskExecWait(self, request, token):
        process = self.process(request, token)
        await asyncio.shield(process.finished)
        return {"code": process.exit_code}
