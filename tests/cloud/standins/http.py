"""The base of the stand-ins that speak HTTP."""

from aiohttp import web

from tests.cloud.standins.base import Refusal, StandIn

STATUS = {
    "invalid": 400,
    "credentials": 401,
    "missing": 404,
    "conflict": 409,
    "stopped": 409,
    "rate": 429,
    "quota": 429,
    "outage": 503,
}


def route(method, path, operation):
    """Marks a handler. It gets the request and the token, and returns a response or data for JSON."""

    def mark(handler):
        handler.route = method, path, operation
        return handler

    return mark


class HttpStandIn(StandIn):
    max_body = 1_000_000
    errors = {}  # kind: (status, the vendor's code), where they differ from the usual

    def error_body(self, code, message):
        return {"code": code, "message": message}

    async def listen(self, listener):
        app = web.Application(client_max_size=self.max_body)
        for member in vars(type(self)).values():
            if hasattr(member, "route"):
                method, path, operation = member.route
                app.router.add_route(method, path, self._handler(member, operation))
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=False, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    def _handler(self, member, operation):
        async def handle(request):
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            try:
                with self.operation(operation, token):
                    answer = await member(self, request, token)
            except Refusal as refusal:
                status, code = self.errors.get(refusal.kind) or (STATUS[refusal.kind], refusal.kind)
                return web.json_response(self.error_body(code, str(refusal)), status=status)
            except ConnectionError:
                return web.Response(status=499)  # The client has gone.
            return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)

        return handle

    async def stream(self, request, content_type):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        return response

    async def disconnect_all(self):
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    async def shut_down(self):
        await self._runner.cleanup()
