#!/bin/sh
# Checks that docker-compose.yml is valid. It needs no Docker engine, and starts nothing.
set -eu
cd "$(dirname "$0")/.."

if docker compose version >/dev/null 2>&1; then
  docker compose -f docker-compose.yml config --quiet
elif command -v docker-compose >/dev/null 2>&1; then
  docker-compose -f docker-compose.yml config --quiet
else
  echo 'Neither "docker compose" nor docker-compose is installed. Run: sh scripts/setup.sh compose' >&2
  exit 1
fi
echo 'docker-compose.yml is valid.'
