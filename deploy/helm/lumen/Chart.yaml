apiVersion: v2
name: lumen
description: Lets hosted agents use third-party skills, remote MCP tools, HTTP APIs and GitHub under review
type: application
version: 0.1.0
# For the sleep action of a preStop hook: the image has no shell.
kubeVersion: ">=1.30.0-0"
home: https://github.com/lumen/lumen
