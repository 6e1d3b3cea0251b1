#!/usr/bin/env python3
"""Stands in for cargo under maturin, and answers a build with the binary in DOORWARD_BIN.

maturin has no option to pack a binary that exists, and every package of a release must hold the same one.
"""

import json
import os
import subprocess
import sys

if sys.argv[1] != "rustc":
    os.execvp("cargo", ["cargo", *sys.argv[1:]])

metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"])
[package] = [it for it in json.loads(metadata)["packages"] if it["name"] == "doorward"]
[target] = [it for it in package["targets"] if it["kind"] == ["bin"]]
binary = os.environ["DOORWARD_BIN"]
artifact = {
    "reason": "compiler-artifact",
    "package_id": package["id"],
    "manifest_path": package["manifest_path"],
    "target": target,
    "profile": {"opt_level": "3", "debug_assertions": False, "overflow_checks": False, "test": False},
    "features": [],
    "filenames": [binary],
    "executable": binary,
    "fresh": True,
}
print(json.dumps(artifact))
