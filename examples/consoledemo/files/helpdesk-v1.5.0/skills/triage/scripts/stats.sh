#!/bin/sh
echo "Lumen drops this script when it imports the package."
