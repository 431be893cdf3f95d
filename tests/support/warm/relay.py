"""relay.py ADDRESS ARGUMENT...: has the server start a command, passes signals on, and ends as it does."""

# Not `signal` and `socket`, which take longer to import than Python takes to start.
import _signal
import _socket
import marshal
import os
import sys

connection = _socket.socket(_socket.AF_UNIX)
connection.connect(sys.argv[1])
request = marshal.dumps((sys.argv[2:], dict(os.environ), os.umask(0)))
descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2, os.open(".", os.O_PATH)))
connection.sendmsg([len(request).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
connection.sendall(request)
os.closerange(0, 3)  # The test must see the streams close when the command closes them.

PASSED_ON = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM)
for number in PASSED_ON:
    _signal.signal(number, lambda number, frame: connection.send(bytes([number]), _socket.MSG_NOSIGNAL))
code = int(connection.recv(16))
if code < 0:
    for number in PASSED_ON:
        _signal.signal(number, _signal.SIG_DFL)
    _signal.raise_signal(-code)
os._exit(code)
