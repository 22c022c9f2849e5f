"""Emulated instruments for the collectors' tests. Each reads its watts from a function."""

import base64
import contextlib
import http.server
import json
import os
import select
import socket
import threading
import time
from functools import reduce

ACCOUNT = ("monitor", 's3cr#t "word"')

# What FreeIPMI's ipmi-dcmi prints. The average is of a time when the machine did far more.
IPMI_DCMI = """#!/bin/sh
echo "$@" >> {log}
for word; do case $word in --config-file=*) cat "${{word#*=}}" > {log}.conf;; esac; done
case "$*" in *--cipher-suite-id={suite}*) ;; *) echo "{refusal}" >&2; exit 1;; esac
case "$*" in *--privilege-level={privilege}*) ;;
*) echo "privilege level insufficient" >&2; exit 1;; esac
cat <<END
Current Power                        : {watts} Watts
Minimum Power over sampling duration : 90 watts
Maximum Power over sampling duration : 990 watts
Average Power over sampling duration : 870 watts
Time Stamp                           : 01/02/2027 - 16:15:00
Statistics reporting time period     : 300000 milliseconds
Power Measurement                    : Active
END
"""


class Instrument(threading.Thread):
    """Hears commands on a pseudo-terminal or a loopback socket, and sends records while on."""

    end = b"\n"

    def __init__(self, over_tcp=False):
        super().__init__(daemon=True)
        self.commands, self.is_on, self.is_done, self.period_s = [], False, False, 0.02
        if over_tcp:
            self.listener = socket.create_server(("127.0.0.1", 0))
            self.device = f"127.0.0.1:{self.listener.getsockname()[1]}"
        else:
            self.listener = None
            self.fd, self.far_end = os.openpty()
            self.device = os.ttyname(self.far_end)
        self.start()

    def run(self):
        while not self.is_done:
            if self.listener:
                connection = self.listener.accept()[0]
                self.fd = connection.fileno()
            os.set_blocking(self.fd, False)
            with contextlib.suppress(OSError):
                self.serve()

    def serve(self):
        heard = b""
        while not self.is_done:
            if select.select([self.fd], [], [], self.period_s)[0]:
                if not (more := os.read(self.fd, 4096)):
                    return
                *commands, heard = (heard + more).split(self.end)
                for command in commands:
                    self.commands.append(command.decode())
                    os.write(self.fd, self.obey(command.decode()).encode())
            elif self.is_on:
                os.write(self.fd, self.record().encode())


class WattsUp(Instrument):
    """It logs faster than the real one, which sends a record a second."""

    end = b";"

    def __init__(self, watts):
        self.watts = watts
        super().__init__()

    def obey(self, command):
        self.is_on = command.startswith("#L,W,3,E")
        return "#h,-,18,W,V,A;\r\n#d,-,18,99"

    def record(self):
        return f"#d,-,18,{round(10 * self.watts())},1203{',0' * 16};\r\n"


class ShuntCard(Instrument):
    """32 pins of 10 bits over 3.3 V. Every fifth frame is damaged on the line."""

    def __init__(self, volts, over_tcp=False):
        self.volts, self.mask, self.frames = volts, sum(1 << pin for pin in volts), 0
        super().__init__(over_tcp)

    def obey(self, command):
        word, _, value = command.partition(" ")
        self.is_on = {"START": True, "STOP": False}.get(word, self.is_on)
        if word == "RATE":
            self.period_s = 1 / int(value)
        if word == "CHANNELS":
            self.mask = int(value, 16)
        return f"OK 1 32 10 3300 {round(1 / self.period_s)}\n" if word == "INFO" else "OK\n"

    def record(self):
        pins = [pin for pin in range(32) if self.mask >> pin & 1]
        counts = " ".join(str(round(self.volts.get(pin, 0) / 3.3 * 1024)) for pin in pins)
        body = f"D {time.monotonic_ns() // 1000 % 2**32} {self.mask:x} {counts} "
        check = reduce(lambda a, b: a ^ b, body.encode())
        self.frames += 1
        return f"{body[:-2] + ' ' if self.frames % 5 == 0 else body}*{check:02X}\n"


class Bmc(http.server.ThreadingHTTPServer):
    """A Redfish service. `chassis` maps a name to the resources under it, and `redirect` a path
    to where it has moved."""

    def __init__(self, chassis, redirect=lambda path: None):
        super().__init__(("127.0.0.1", 0), RedfishHandler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        self.redirect = redirect
        root = "/redfish/v1/Chassis"
        self.documents = {root: {"Members": [{"@odata.id": f"{root}/{name}"} for name in chassis]}}
        for name, resources in chassis.items():
            self.documents.update({f"{root}/{name}/{key}": body for key, body in resources.items()})
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


class RedfishHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if location := self.server.redirect(self.path):
            self.send_response(308)
            self.send_header("Location", location)
            self.end_headers()
            self.wfile.write(b"moved")
            return
        wanted = "Basic " + base64.b64encode(":".join(ACCOUNT).encode()).decode()
        document = self.server.documents.get(self.path.rstrip("/"))
        self.send_response(
            401 if self.headers["Authorization"] != wanted else 200 if document else 404
        )
        self.end_headers()
        self.wfile.write(json.dumps(document or {}).encode())

    def log_message(self, *_):
        pass
