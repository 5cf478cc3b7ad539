title: Debian packages
docs:
  - https://github.com/debuerreotype/debuerreotype/blob/master/scripts/.debian-mirror.sh
  - https://github.com/Debian/apt/blob/main/vendor/debian/apt-vendor.ent
note: >-
  Read-only, and also on port 80, since apt checks signatures itself. Other mirrors count as the
  open web.
endpoints:
  - host: deb.debian.org
    read_only: true
    plain_http: true
  # Many machines still take security updates from here, though apt now suggests the host above.
  - host: security.debian.org
    read_only: true
    plain_http: true
  # Releases past their end of life.
  - host: archive.debian.org
    read_only: true
    plain_http: true
