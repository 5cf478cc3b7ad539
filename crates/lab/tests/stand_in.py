#!/usr/bin/python3
"""Takes exeat's arguments and does the least that the lab's harness needs of it."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def option(name):
    return sys.argv[sys.argv.index(name) + 1]


class Healthy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


policy = Path(option("--policy")).read_text()
if sys.argv[1] == "session":
    print(os.environ["TOKEN"])
elif policy == "wrong":
    sys.exit("the policy is wrong")
else:
    audit = Path(option("--state"), "audit")
    audit.mkdir(parents=True, exist_ok=True)
    Path(audit, f"{policy}.jsonl").write_text(json.dumps(policy) + '\n{"half')
    host, port = option("--listen").split(":")
    HTTPServer((host, int(port)), Healthy).serve_forever()
