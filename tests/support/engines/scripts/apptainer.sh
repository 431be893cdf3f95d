#!/bin/bash
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

# Apptainer has no daemon. The namespaces are there so that no instance outlives the tests.
ip link set lo up
start_registries
serve
