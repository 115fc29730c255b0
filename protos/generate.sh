#!/bin/sh
# Writes the Python stubs beside the contracts: those named, or all. Run it with the development tools on PATH.
set -eu
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- indicant_api/*/v1/*.proto
python -m grpc_tools.protoc -I . --python_out=. --mypy_out=quiet:. "$@"
for contract in "$@"; do
  if grep -q '^service ' "$contract"; then python -m grpc_tools.protoc -I . --grpc_python_out=. "$contract"; fi
done
