"""Writes a wheel of the package `demo` to standard output."""

import io
import sys
import zipfile

INFO = "demo-1.0.dist-info"
FILES = {
    "demo.py": "GREETING = 'hello'\n",
    f"{INFO}/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
    f"{INFO}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    f"{INFO}/RECORD": "",
}

wheel = io.BytesIO()
with zipfile.ZipFile(wheel, "w") as archive:
    for name, content in FILES.items():
        archive.writestr(name, content)
sys.stdout.buffer.write(wheel.getvalue())
