apiVersion: v2
name: doorward
description: Turns the API you already have into an MCP server that is safe to connect
type: application
version: 0.1.0
appVersion: 0.1.0
# For the `sleep` hook: the image has no shell.
kubeVersion: ">=1.30.0-0"
