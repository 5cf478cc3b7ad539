# Words between @ signs are filled in for each run. It prints a line for each request, as it does by default.
listen_host: "@HOST@"
listen_port: @PORT@
ssl_verify_upstream_trusted_ca: "@ROOTS@"
stream_large_bodies: "@STREAM_FROM@"
