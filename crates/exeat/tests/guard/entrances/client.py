"""Sends each request on standard input from inside the sandbox, and prints the category of its denial."""

import base64
import http.client
import json
import os
import ssl
import sys

tls = ssl.create_default_context(cafile=os.environ["SSL_CERT_FILE"])
for line in sys.stdin:
    case = json.loads(line)
    # Python would want a final dot in the certificate too, as no real site has it.
    connection = http.client.HTTPSConnection(case["host"].rstrip("."), context=tls)
    headers = {"Host": case["host"], **case["headers"]}
    connection.request(
        case["method"], case["target"], base64.b64decode(case["body"]) or None, headers
    )
    answer = connection.getresponse()
    answer.read()
    connection.close()
    print(json.dumps(answer.getheader("exeat-category")), flush=True)
