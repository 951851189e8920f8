#!/bin/sh
# Counts the tickets in an export. Lumen drops scripts at import, and says so.
wc -l <"$1"
