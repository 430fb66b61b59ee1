"""Sluice puts this on PYTHONPATH. An editable install leads to the user's checkout, and a run must test its own files."""

import importlib.machinery
import importlib.util
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
WORKSPACE = os.environ.get("SLUICE_SOURCES") or os.path.dirname(os.path.dirname(HERE))
with open(os.path.join(HERE, "checkout"), "rb") as file:
    CHECKOUT = os.fsdecode(file.read())


def is_within(folder, path):
    return (path + os.sep).startswith(folder + os.sep)


def in_workspace(path):
    """Returns the workspace's counterpart of a path in the checkout, and any other path as it is."""
    real = os.path.realpath(path)
    # A virtual environment often lies in the checkout, and what is installed there is none of the project's code.
    others = [WORKSPACE] + [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
    is_elsewhere = any(is_within(other, real) and not is_within(other, CHECKOUT) for other in others)
    if is_elsewhere or "site-packages" in real.split(os.sep) or not is_within(CHECKOUT, real):
        return path
    return WORKSPACE + real[len(CHECKOUT):]


class WorkspaceFinder:
    """Asks the other finders, since some editable installs add one, and turns their answer to the workspace."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        for finder in sys.meta_path:
            spec = finder is not cls and hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                return cls.redirect(spec)
        return None

    @staticmethod
    def redirect(spec):
        folders = list(spec.submodule_search_locations or [])
        if not spec.has_location:
            if any(in_workspace(folder) != folder for folder in folders):
                spec.submodule_search_locations = [in_workspace(folder) for folder in folders]
            return spec
        origin = in_workspace(spec.origin)
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError("%s is only in the checkout, and not among the run's files" % spec.origin, name=spec.name)
        return importlib.util.spec_from_file_location(spec.name, origin)


def run_next_sitecustomize():
    """Runs the module that this one hides, which a system or an environment may have."""
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", sys.path)
    if spec:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.path[:] = [in_workspace(entry) for entry in sys.path if os.path.abspath(entry) != HERE]
sys.meta_path.insert(0, WorkspaceFinder)
run_next_sitecustomize()
