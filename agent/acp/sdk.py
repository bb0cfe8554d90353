"""Loads the ACP SDK, in little more than half its usual time. Call this before anything imports `acp`."""

import importlib
import importlib.util
import sys
import threading

_loading = threading.Lock()  # a second caller must not go on with half a package


def load_sdk() -> None:
    """It would parse its own source for each of 300 models, to describe them in JSON schemas that we never make."""
    with _loading:
        if "acp" in sys.modules:
            return
        spec = importlib.util.find_spec("acp")
        assert spec and spec.loader  # noqa: PT018
        package = sys.modules["acp"] = importlib.util.module_from_spec(spec)
        importlib.import_module("acp._schema_base").BaseModel.model_config["use_attribute_docstrings"] = False
        spec.loader.exec_module(package)
