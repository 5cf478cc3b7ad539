"""Points Stripe's SDK, which trusts only its own bundle, at the sandbox's as it is imported."""

import os
import sys

# Importing `typing` would slow every start of Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

BUNDLE = "/run/exeat/bundle.pem"


class StripeFinder:
    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        if name != "stripe":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_point(module: "ModuleType") -> None:
                load(module)
                vars(module)["ca_bundle_path"] = BUNDLE

            vars(spec.loader)["exec_module"] = load_and_point
        return spec


sys.meta_path.insert(0, StripeFinder())

# Python loads only the first module of this name, so the one that this hides is loaded here.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    sys.modules[__name__] = ours
    if error.name != __name__:
        raise
