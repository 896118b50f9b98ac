#!/usr/bin/env bash
# Applies the configuration, and shows the steps that the provider logs.
set -euo pipefail
TF_LOG_PROVIDER=INFO terraform apply -auto-approve -json 2>&1 | jq -Rr --unbuffered '
	(fromjson? | select(.type | IN("apply_complete", "change_summary", "diagnostic")) | ."@message", .diagnostic.detail // empty)
	// (capture("T(?<time>[0-9:]{8}).* provider[^ ]*: (?<step>[a-z0-9]+: [^:=]*):") | "\(.time) \(.step)")'
